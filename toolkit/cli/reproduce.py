"""``whynet reproduce``: the published studies, computed afresh."""

from pathlib import Path
from typing import Annotated

import typer


def reproduce(
    out: Annotated[Path, typer.Option(metavar="DIR", help="The folder to write.")] = Path(
        "whynet-report"
    ),
) -> None:
    """Reproduce the papers, and write a report."""
    from tqdm import tqdm

    from ..reports.document import TableBlock
    from ..reports.writing import make_folder, write_report
    from ..studies import causal_learning_report, clown_report, contingency_report, seating_report
    from .terminal import print_table

    make_folder(out)
    steps = {
        "Explaining a choice of seat": seating_report.section,
        "A better seating model": seating_report.better_model_section,
        "Beliefs as explanations": clown_report.section,
        "Learning a cause": causal_learning_report.section,
        "A better contingency rule": contingency_report.section,
    }
    sections = []
    with tqdm(total=len(steps) + 1, bar_format="{n}/{total} |{bar:20}| {desc}") as progress:
        for title, section in steps.items():
            progress.set_description_str(title)
            sections.append(section())
            progress.update()
        progress.set_description_str("Writing figures and tables")
        page = write_report("Explaining choices and learning causes", sections, out)
        progress.update()
    for block in (block for section in sections for block in section.blocks):
        if isinstance(block, TableBlock) and block.headline:
            print_table(block.caption, block.frame)
    print(f"Wrote {page}, with each figure as PNG and PDF and each table as CSV beside it.")
