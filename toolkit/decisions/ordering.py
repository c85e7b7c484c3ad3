"""The order in which variables are summed out, which decides how large the tables get."""

import heapq
import math
from collections.abc import Collection, Sequence

from whynet.graphs.tables import MAX_CELLS

from .factors import Factor, check_cells, sizes_in

_LARGE = 2**16  # past this, a second order is worth a look
_SMALL = 256  # tables this small cost the same, so the order among them need not be weighed


def elimination_order(
    probabilities: Sequence[Factor], utilities: Sequence[Factor], variables: Collection[int]
) -> list[int]:
    """Order those of `variables` that occur: always next, the one that links the fewest others.

    An order that would pass the limit on table size is refused before any table is built.
    """
    factors = [*probabilities, *utilities]
    sizes = sizes_in(factors)
    pending = {x for x in variables if x in sizes}
    if len(pending) < 2:
        return list(pending)
    near: dict[int, set[int]] = {x: set() for x in sizes}
    for factor in factors:
        for x in factor.scope:
            near[x].update(factor.scope)

    def cost(x: int) -> tuple[int, int, int]:
        around = near[x]
        if len(around) > 64:  # a hub: it goes last, and counting its links would take long
            return len(around) ** 2, 2 ** len(around), -x
        cells = math.prod([sizes[y] for y in around])
        return sum([len(around - near[y]) for y in around]), max(cells, _SMALL), -x

    costs = {x: cost(x) for x in pending}
    queue = sorted(costs.values())
    order: list[int] = []
    largest = 0
    while costs:
        entry = heapq.heappop(queue)
        x = -entry[2]
        if costs.get(x) != entry:
            continue
        order.append(x)
        del costs[x]
        largest = max(largest, entry[1])
        if largest > MAX_CELLS**2:  # hopeless, unless utilities stay apart: the check below tells
            order += sorted(costs, key=costs.__getitem__)
            break
        around = near.pop(x) - {x}
        for y in around:
            near[y] |= around
            near[y].discard(x)
        for y in around & costs.keys():
            costs[y] = cost(y)
            heapq.heappush(queue, costs[y])
    if largest <= _LARGE:
        return order
    # On a lattice the greedy order is poor, and a plain sweep does better.
    orders = [order, sorted(order, reverse=True)]
    cells = [_largest_table(x, probabilities, utilities, sizes) for x in orders]
    check_cells(min(cells))
    return orders[cells.index(min(cells))]


def _largest_table(
    order: list[int],
    probabilities: Sequence[Factor],
    utilities: Sequence[Factor],
    sizes: dict[int, int],
) -> int:
    """Rehearse on the scopes alone, keeping utility terms apart as the real run does."""
    turn = {x: position for position, x in enumerate(order)}
    chances: list[set[int]] = [set() for _ in range(len(order) + 1)]
    terms: list[list[set[int]]] = [[] for _ in chances]

    def bucket(scope: Collection[int]) -> int:
        return min((turn.get(x, len(order)) for x in scope), default=len(order))

    for factor in probabilities:
        chances[bucket(factor.scope)].update(factor.scope)
    for factor in utilities:
        terms[bucket(factor.scope)].append(set(factor.scope))
    largest = 1
    for x, joined, due in zip(order, chances, terms, strict=False):
        left = joined - {x}
        chances[bucket(left)] |= left
        for scope in (grown := [left | term - {x} for term in due]):
            terms[bucket(scope)].append(scope)
        built = (joined if due else left, *grown)
        largest = max(largest, *(math.prod(sizes[y] for y in scope) for scope in built))
        if largest > MAX_CELLS**2:
            break
    return largest
