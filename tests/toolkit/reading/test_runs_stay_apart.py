"""People and conditions are never run together unasked, and data are not taken for a header."""

import pandas as pd
import pytest

import whynet as wn

EVENTS = {"cause": [1, 0, 1, 1], "effect": [1, 0, 0, 1]}


def read(columns, **options):
    return wn.read_trials(pd.DataFrame(EVENTS | columns), ["cause"], "effect", **options)


@pytest.mark.parametrize("name", ["ID", "Participant ID", "subjectID", "subject_nr", "subj.no"])
def test_a_column_of_people_must_be_named_or_declined(name):
    with pytest.raises(wn.WhynetError, match="several people's"):
        read({name: [1, 1, 2, 2]})
    assert len(read({name: [1, 1, 2, 2]}, participant=False).keys) == 1


def test_an_id_for_each_row_names_nobody():
    assert len(read({"id": [1, 2, 3, 4]}).keys) == 1


def test_a_named_index_is_a_column():
    frame = pd.DataFrame(EVENTS, pd.Index(["a", "a", "b", "b"], name="participant"))
    trials = wn.read_trials(frame, ["cause"], "effect", "participant")
    assert trials.keys.participant.tolist() == ["a", "b"]
    with pytest.raises(wn.WhynetError, match="several people's"):
        wn.read_trials(frame, ["cause"], "effect")


def test_one_id_in_two_spellings_is_not_two_people():
    with pytest.raises(wn.WhynetError, match="Spell them alike"):
        read({"who": ["7", "7", "7.0", "7.0"]}, participant="who")


def test_conditions_whose_trials_start_again_must_be_named_or_declined():
    columns = {"condition": list("aabb"), "trial": [1, 2, 1, 2]}
    with pytest.raises(wn.WhynetError, match="condition='condition'"):
        read(columns)
    assert len(read(columns, condition="condition").keys) == 2
    assert len(read(columns, trial=False).keys) == 1
    assert len(read(columns | {"trial": [1, 2, 3, 4]}).keys) == 1


def test_data_that_look_like_the_header_are_kept(tmp_path):
    assert len(wn.read_trials(pd.DataFrame([[1, 0], [0, 1]]), [0], 1)) == 2
    (path := tmp_path / "ratings.csv").write_text("1,2,3\n3,1,1\n1,2,3\n")
    assert wn.read_ratings(path, "*").rating.tolist() == [3, 1, 1, 1, 2, 3]
