import csv

import pandas as pd
import pytest

import whynet as wn
from whynet.reports.document import Section, TableBlock
from whynet.reports.writing import write_report


def report(folder, text, inputs=()):
    frame = pd.DataFrame({text: [text, "-3", "plain"], "value": [-1.5, 2, None]})
    blocks = [text, TableBlock("numbers", text, frame)]
    return write_report(text, [Section(text, blocks)], folder, inputs)


def test_text_stays_text_in_the_page_and_the_spreadsheet(tmp_path):
    text = '=1+1 <b>"Müller"</b> {{ 7*7 }}'
    page = report(tmp_path, text).read_text(encoding="utf-8")
    assert "<b>" not in page
    assert page.count("Müller&#34;&lt;/b&gt; {{ 7*7 }}") == 7
    with (tmp_path / "numbers.csv").open(encoding="utf-8") as file:
        rows = list(csv.reader(file))
    assert rows == [[f"'{text}", "value"], [f"'{text}", "-1.5"], ["-3", "2.0"], ["plain", ""]]


def test_nothing_is_replaced_unless_everything_can_be(tmp_path):
    page = report(tmp_path, "first")
    before = {x: x.read_bytes() for x in tmp_path.iterdir()}
    with pytest.raises(wn.WhynetError, match="is an input"):
        report(tmp_path, "second", inputs=[page])
    assert {x: x.read_bytes() for x in tmp_path.iterdir()} == before
