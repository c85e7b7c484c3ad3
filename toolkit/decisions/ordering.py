"""The order in which variables are summed out, which decides how large the tables get."""

import heapq
import math
from collections.abc import Collection, Sequence

from whynet.graphs.tables import MAX_CELLS

from .factors import Factor, check_cells, sizes_in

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
    if largest > MAX_CELLS:
        _rehearse(order, probabilities, utilities, sizes)
    return order


def _rehearse(
    order: list[int],
    probabilities: Sequence[Factor],
    utilities: Sequence[Factor],
    sizes: dict[int, int],
) -> None:
    """Follow the scopes alone. Utility terms stay apart, so they may fit where `near` does not."""
    chances = [set(factor.scope) for factor in probabilities]
    terms = [set(factor.scope) for factor in utilities]
    for x in order:
        joined = {y for scope in chances if x in scope for y in scope} - {x}
        grown = [joined | scope - {x} for scope in terms if x in scope]
        for scope in (joined, *grown):
            check_cells(math.prod(sizes[y] for y in scope))
        chances = [scope for scope in chances if x not in scope] + [joined]
        terms = [scope for scope in terms if x not in scope] + grown
