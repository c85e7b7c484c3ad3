import re
from pathlib import Path


def test_the_example_runs_and_prints_what_the_readme_shows(tmp_path, monkeypatch, capsys):
    readme = (Path(__file__).parents[1] / "README.md").read_text(encoding="utf-8")
    code, shown = re.search(r"```python\n(.*?)```\s+```text\n(.*?)```", readme, re.DOTALL).groups()
    monkeypatch.chdir(tmp_path)
    exec(code, {})
    assert capsys.readouterr().out.split() == shown.split()
    assert (tmp_path / "commuter.png").exists()
    assert len(code.splitlines()) < 20
