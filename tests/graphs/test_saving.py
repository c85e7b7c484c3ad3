import errno

import pytest

import whynet as wn
from whynet.graphs.saving import refuse_overwriting, replacing


@pytest.mark.parametrize(
    ("failure", "raised"),
    [(KeyboardInterrupt(), KeyboardInterrupt), (OSError(errno.ENOSPC, "full"), wn.WhynetError)],
)
def test_a_failure_leaves_the_old_file_and_nothing_else(tmp_path, failure, raised):
    path = tmp_path / "result.csv"
    path.write_text("good")

    def write_half():
        with replacing(path) as scratch:
            scratch.write_text("ha")
            raise failure

    with pytest.raises(raised):
        write_half()
    assert path.read_text() == "good"
    assert list(tmp_path.iterdir()) == [path]


def test_an_input_is_known_through_a_link(tmp_path):
    (tmp_path / "data.csv").write_text("data")
    (tmp_path / "out.csv").symlink_to(tmp_path / "data.csv")
    with pytest.raises(wn.WhynetError, match="is an input"):
        refuse_overwriting(tmp_path / "out.csv", [tmp_path / "data.csv"])
