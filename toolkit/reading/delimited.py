"""CSV and TSV files. The separator is the one under which the wanted columns appear."""

import csv
import warnings
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from functools import partial
from itertools import chain, islice, tee
from pathlib import Path
from typing import Any, TextIO

import pandas as pd

from whynet.graphs.errors import LimitError, WhynetError
from whynet.graphs.text import encoding_of

from .cells import MARKS, is_measurement
from .header import MAX_COLUMNS, MAX_TITLE_ROWS, Wanted
from .part import Options, Part, part_of_rows

SEPARATORS = ",;\t| "
SMALL_BYTES = 2**17  # below this, starting pandas' parser takes longer than the parsing
HEAD_BYTES = 2**21
MAX_CELL_LENGTH = 2**26
SAMPLE_ROWS = 200
MAX_TITLE_LINES = 10 * MAX_TITLE_ROWS  # a quoted cell may hold line breaks
LAST_LINE = "\x03"  # comes back as a row of its own unless a quote was left open


def read_delimited(path: Path, size: int, wanted: Wanted, options: Options) -> Part:
    """Read the cells of a text file."""
    file = str(path)
    with path.open("rb") as stream:
        head = stream.read(min(size, HEAD_BYTES))
    encoding = options.encoding or encoding_of(head)
    with _parsing(file, encoding), path.open(encoding=encoding, newline="") as text:
        separator, header = _find_header(text, wanted, file)
        text.seek(0)
        mark = options.decimal or ("," if separator == ";" else ".")
        part = None
        if size > SMALL_BYTES:
            # What pandas cannot parse is read row by row, which names the row at fault.
            with suppress(pd.errors.ParserError, pd.errors.ParserWarning):
                part = _read_large(text, separator, header, wanted, file, options.decimal)
        if part is None:
            text.seek(0)
            part = part_of_rows(file, _all_rows(text, separator, file), header, wanted)
    part.mark = mark
    return part


@contextmanager
def _parsing(file: str, encoding: str) -> Iterator[None]:
    # Mouse tracks and embedded pictures make cells longer than the csv module expects.
    usual = csv.field_size_limit(MAX_CELL_LENGTH)
    try:
        yield
    except UnicodeError:
        raise WhynetError(
            f"{file} is not text in the encoding {encoding}. Save it as CSV UTF-8 or .xlsx, or "
            "name its encoding, such as encoding='cp1252'."
        ) from None
    except csv.Error as error:
        raise LimitError(f"{file}: {error}. Look for a quote that is never closed.") from None
    finally:
        csv.field_size_limit(usual)


def _rows(lines: Any, separator: str) -> Iterator[list[str]]:
    return csv.reader(lines, delimiter=separator, skipinitialspace=True)


def _find_header(text: TextIO, wanted: Wanted, file: str) -> tuple[str, int]:
    *copies, last = tee(iter(partial(text.readline, HEAD_BYTES), ""), len(SEPARATORS))
    readers = [
        _rows(islice(x, MAX_TITLE_LINES), y) for x, y in zip(copies, SEPARATORS, strict=False)
    ]
    seen, found = [], []
    for position in range(MAX_TITLE_ROWS + 1):
        for separator, reader in zip(SEPARATORS, readers, strict=False):
            row = next(reader, [])[: MAX_COLUMNS + 1]
            seen.append(row)
            if not wanted.missing(row):
                found.append((len(row), separator))
        if found:
            return max(found, key=lambda pair: pair[0])[1], position
    # Spaces separate the words of a title too, so they count only in the first row.
    if not wanted.missing(next(_rows(islice(last, 1), " "), [])[:MAX_COLUMNS]):
        return " ", 0
    raise wanted.not_found(seen, file)


def _all_rows(text: TextIO, separator: str, file: str) -> list[list[str]]:
    rows = list(_rows(chain(text, [LAST_LINE]), separator))
    if rows.pop() != [LAST_LINE]:
        raise WhynetError(
            f"{file}, row {len(rows) + 1}: a quote is never closed. Close it, or check whether "
            "the file was cut short."
        )
    return rows


def _read_large(
    text: TextIO, separator: str, header: int, wanted: Wanted, file: str, stated: str | None
) -> Part:
    """Read measurements as numbers, and all else as codes into each column's distinct cells."""
    rows = _rows(iter(text.readline, ""), separator)
    names = next(islice(rows, header, None))
    columns, start = wanted.columns(names, file), text.tell()
    sample = [row for row in islice(rows, SAMPLE_ROWS) if len(row) == len(names)]
    measured = {
        mark: [
            i
            for i, name in columns.items()
            if name not in wanted.labels and is_measurement([row[i] for row in sample], mark)
        ]
        for mark in ([stated] if stated else MARKS[:: -1 if separator == ";" else 1])
    }
    mark = max(measured, key=lambda x: len(measured[x]))

    def parse(numeric: list[int]) -> pd.DataFrame:
        text.seek(start)
        # Unwanted columns are cut to one byte; with usecols, a row too long would pass unseen.
        types = {i: "category" if i in columns else "S1" for i in range(len(names))}
        empty: Any = dict.fromkeys(numeric, ("", "NA"))
        with warnings.catch_warnings():
            warnings.simplefilter("error", pd.errors.ParserWarning)
            return pd.read_csv(
                text,
                sep=separator,
                header=None,
                names=range(len(names)),
                index_col=False,
                dtype=types | dict.fromkeys(numeric, "float64"),
                decimal=mark if mark != separator else ".",
                keep_default_na=False,
                na_values=empty,
                skip_blank_lines=False,
                skipinitialspace=True,
            )

    try:
        frame = parse(measured[mark])
    except (pd.errors.ParserError, UnicodeError):
        raise
    except ValueError:  # a measurement turned to text further down
        frame = parse([])
    numbers = range(header + 2, header + 2 + len(frame))
    return Part(file, list(columns.values()), frame[list(columns)], numbers)
