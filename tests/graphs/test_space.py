import pickle

import pytest

import whynet as wn
from support.decision_networks import umbrella


def errands():
    space = wn.ExplanationSpace(umbrella(), given={"Forecast": "grim"})
    space.add_reason("Travels light, as ever", ["Umbrella"], [5, 0])
    space.add_reasons("rain", ["Weather", "Umbrella"], {"hates": [[0, 0], [0, 9]]})
    space.add_knowledge("Weather", beliefs=["rain"])
    return space


def test_a_member_is_a_plain_network():
    expected = umbrella()
    expected.add_term("Comfort", ["Umbrella"], [5, 0])
    expected.add_edge("Weather", "Umbrella", believed="rain")
    space = errands()
    assert space.size == 12
    assert space.member("Believed Weather was rain, Travels light, as ever") == expected
    by_slot = {"Weather": "believed rain", "Travels light, as ever": "present"}
    assert space.member(by_slot) == expected
    assert space.member("Did not know Weather") == umbrella()
    assert pickle.loads(pickle.dumps(space)) == space.copy() == errands()


@pytest.mark.parametrize(
    ("edit", "message"),
    [
        (lambda s: s.add_reason("rain", [], 1), "already a slot"),
        (lambda s: s.add_reason("Hates rain", [], 1), "labels.*repeat"),
        (lambda s: s.add_reason("Hates rain, Knew Weather", [], 1), "parts taken together"),
        (lambda s: s.add_reasons("X", [], {"a": 1}, labels={"a": 3}), "some text"),
        (lambda s: s.add_reason("X", ["Umbrella"], [1]), "shape"),
        (lambda s: s.add_reasons("X", [], {}), "one or more"),
        (lambda s: s.add_reasons("X", [], {"none": 1}), "repeat 'none'"),
        (lambda s: s.add_knowledge("Forecast"), "already knows"),
        (lambda s: s.add_knowledge("Umbrella"), "cycle"),
        (lambda s: s.add_knowledge("Comfort"), "utility node"),
        (lambda s: s.member("Hates rain, Hates rain"), "not an explanation"),
        (lambda s: s.member({"rain": "loves"}), "does not offer 'loves'"),
    ],
)
def test_a_mistake_is_named_and_changes_nothing(edit, message):
    space = errands()
    with pytest.raises(wn.WhynetError, match=message):
        edit(space)
    assert space == errands()


def test_an_edit_of_the_base_never_gives_a_stale_answer():
    space = errands()
    space.base.remove_nodes_from(["Umbrella", "Comfort"])
    space.base.add_decision("Umbrella", ["take", "leave"])
    space.base.add_utility("Comfort")
    with pytest.raises(wn.WhynetError, match="redefined"):
        wn.explain(space, {"Umbrella": "take"})
