"""CSV files as spreadsheets save and show them. What is ambiguous is refused, not guessed."""

import csv
import io
import json
import math
import re
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from datetime import date, datetime
from functools import cached_property
from itertools import islice
from pathlib import Path
from typing import Any, TextIO

from gpu_pipeline.core.errors import UsageError
from gpu_pipeline.core.system import decode_text
from gpu_pipeline.core.timecode import parse_hms

FORMULA_STARTS = ("=", "+", "-", "@", "\t", "\r")
MAX_BYTES = 256 << 20
HEADER_WITHIN_ROWS = 50

# By decimal mark: digits that are plain or in groups of three, then any decimals.
WRITTEN_WITH = {
    ".": re.compile(r"[+-]?([1-9]\d{0,2}(,\d{3})+|\d*)(\.\d*)?([eE][+-]?\d+)?"),
    ",": re.compile(r"[+-]?([1-9]\d{0,2}(\.\d{3})+|\d*)(,\d*)?([eE][+-]?\d+)?"),
}
GROUP_SPACE = re.compile(r"(?<=\d)[\s'\u2019](?=\d{3}(?!\d))")
TIME_OF_DAY = re.compile(r"[T ]+\d{1,2}:\d\d.*")
YEAR_LAST = re.compile(r"(\d{1,2})([/.-]) ?(\d{1,2})\2 ?(\d{4}|\d\d)")
DAY_FIRST, MONTH_FIRST = "%d %m", "%m %d"
DATE_FORMATS = ("%Y %m %d", "%d %b %Y", "%d %B %Y", "%b %d %Y", "%B %d %Y", "%d %b %y")


def write_csv(
    stream: TextIO, rows: Sequence[Mapping[str, Any]], columns: Sequence[str] = ()
) -> None:
    """Write rows, with nested mappings as `outer.inner`. `columns` heads an empty listing."""
    flat = [_flatten(row) for row in rows]
    names = list(dict.fromkeys(name for row in flat for name in row)) or list(columns)
    writer = csv.DictWriter(stream, names, lineterminator="\n")
    writer.writeheader()
    writer.writerows(flat)


def _flatten(row: Mapping[str, Any], prefix: str = "") -> dict[str, Any]:
    flat: dict[str, Any] = {}
    for name, value in row.items():
        if isinstance(value, dict):
            flat |= _flatten(value, f"{prefix}{name}.")
        elif isinstance(value, list | tuple):
            flat[prefix + name] = json.dumps(value)
        elif isinstance(value, str) and value.startswith(FORMULA_STARTS):
            flat[prefix + name] = f"'{value}"  # or a spreadsheet would run it
        else:
            flat[prefix + name] = value
    return flat


@dataclass
class _Sheet:
    """What the rows of one file share. One clear value settles how the others are read."""

    path: Path
    delimiter: str
    rows: "list[Row]" = field(default_factory=list, repr=False)

    @cached_property
    def decimal_marks(self) -> set[str]:
        return self._conventions(_numbers_by_mark)

    @cached_property
    def date_orders(self) -> set[str]:
        return self._conventions(_dates_by_order)

    def _conventions(self, read: Callable[[str], Mapping[str, object]]) -> set[str]:
        """Collect the conventions of the cells that can be read in only one way."""
        readings = (read(text) for row in self.rows for text in row.cells.values())
        return {convention for found in readings if len(found) == 1 for convention in found}


@dataclass(frozen=True)
class Row:
    line: int
    cells: dict[str, str]
    sheet: _Sheet = field(repr=False, compare=False)

    def text(self, name: str) -> str:
        """Read a cell as it stands. An optional column that is absent gives an empty text."""
        return self.cells.get(name, "")

    def number(self, name: str) -> float:
        return self._number(name, self.text(name), "write a number such as 12.5")

    def seconds(self, name: str) -> float:
        """Read a time written as 754.2, 12:34.2 or 0:12:34.2."""
        if (time_s := parse_hms(self.text(name))) is not None:
            return time_s
        fix = "write the time from the file's start as seconds (754.2) or h:mm:ss (0:12:34.2)"
        if (time_s := self._number(name, self.text(name).removesuffix("s").strip(), fix)) < 0:
            raise self.error(name, fix)
        return time_s

    def date(self, name: str) -> date:
        text = TIME_OF_DAY.sub("", self.text(name))
        dates = _dates_by_order(text)
        if len(set(dates.values())) == 2:
            orders = {DAY_FIRST} if "." in text else self.sheet.date_orders
            if len(orders) != 1:
                raise self.error(name, "day and month could be either way round: write YYYY-MM-DD")
            return dates[min(orders)]
        forms = ("%Y%m%d",) if re.fullmatch(r"\d{8}", text) else DATE_FORMATS
        if found := min(dates.values(), default=None) or _parse_date(text, *forms):
            return found
        raise self.error(name, "write a date such as 2024-04-30")

    def error(self, name: str, fix: str) -> UsageError:
        value = repr(self.text(name)[:200]) if self.text(name) else "empty"
        return UsageError(f"{self.sheet.path}, line {self.line}: {name} is {value}; {fix}")

    def _number(self, name: str, text: str, fix: str) -> float:
        numbers = _numbers_by_mark(text)
        if not numbers:
            raise self.error(name, fix)
        if len(set(numbers.values())) == 1:
            return min(numbers.values())
        own = "," if "," in text else "."  # 1,234 or 1.234
        is_usual = own == "." or self.sheet.delimiter == ";"
        marks = self.sheet.decimal_marks or ({own} if is_usual else set())
        if len(marks) != 1:
            fix = f"the '{own}' could mark thousands or decimals: write 1234 or 1.2340"
            raise self.error(name, fix)
        return numbers[min(marks)]


def read_rows(path: str | Path, required: Sequence[str], optional: Sequence[str] = ()) -> list[Row]:
    """Read the rows below the header that names every required column. Others are ignored."""
    path = Path(path)
    text = _read_text(path)
    delimiter, header_line, header = _find_header(path, text, required, optional)
    columns = {name: header.index(name) for name in (*required, *optional) if name in header}
    for name in columns:
        if header.count(name) > 1:
            raise UsageError(f"{path}, line {header_line}: two columns are named {name}")
    sheet = _Sheet(path, delimiter)
    for line, cells in _records(path, text, delimiter, strict=True):
        if line <= header_line or not any(cells) or _column_names(cells) == header:
            continue
        if any(cells[len(header) :]):
            raise UsageError(
                f"{path}, line {line}: {len(cells)} cells under {len(header)} columns; "
                f"put quotes round a value that contains {delimiter!r}"
            )
        named = {name: _unescaped(cells[at]) for name, at in columns.items() if at < len(cells)}
        sheet.rows.append(Row(line, named, sheet))
    return sheet.rows


def _read_text(path: Path) -> str:
    if not path.is_file():
        raise UsageError(f"{path}: no such file")
    if path.stat().st_size > MAX_BYTES:
        raise UsageError(f"{path} is larger than the limit of {MAX_BYTES >> 20} MB for a CSV file")
    try:
        return decode_text(path.read_bytes())
    except UnicodeDecodeError as error:
        raise UsageError(f'{path} is not whole text; save it again as "CSV UTF-8"') from error


def _records(
    path: Path, text: str, delimiter: str, *, strict: bool
) -> Iterator[tuple[int, list[str]]]:
    reader = csv.reader(
        io.StringIO(text, newline=None), delimiter=delimiter, skipinitialspace=True, strict=strict
    )
    line = 1
    try:
        for cells in reader:
            yield line, [cell.strip() for cell in cells]
            line = reader.line_num + 1
    except csv.Error as error:
        raise UsageError(f"{path}, line {line}: {error}; check the quotes") from error


def _find_header(
    path: Path, text: str, required: Sequence[str], optional: Sequence[str]
) -> tuple[str, int, list[str]]:
    """Find the early row that names the most known columns: its delimiter, line and names."""
    candidates = [
        (delimiter, line, _column_names(cells))
        for delimiter in ",;\t|"
        for line, cells in islice(
            _records(path, text[:100_000], delimiter, strict=False), HEADER_WITHIN_ROWS
        )
    ]
    best = max(
        candidates,
        key=lambda row: (len({*required} & {*row[2]}), len({*optional} & {*row[2]})),
        default=(",", 1, []),
    )
    if missing := [name for name in required if name not in best[2]]:
        raise UsageError(
            f"{path} has no column named {', '.join(missing)}; "
            f"it needs a header row with {', '.join(required)}"
        )
    return best


def _column_names(cells: list[str]) -> list[str]:
    """Normalise a header's cells, so that "Start (s)" names the column start_s."""
    return ["_".join(re.findall(r"[^\W_]+", cell.lower())) for cell in cells]


def _numbers_by_mark(text: str) -> dict[str, float]:
    """Read a finite number under each decimal mark that fits it."""
    text, numbers = GROUP_SPACE.sub("", text.replace("\u2212", "-")), {}
    for mark, pattern in WRITTEN_WITH.items():
        plain = text.replace("," if mark == "." else ".", "").replace(",", ".")
        with suppress(ValueError):
            if pattern.fullmatch(text) and math.isfinite(float(plain)):
                numbers[mark] = float(plain)
    return numbers


def _dates_by_order(text: str) -> dict[str, date]:
    """Read a date such as 5/3/2024 under each order of day and month that fits it."""
    text = TIME_OF_DAY.sub("", text)
    orders = (DAY_FIRST, MONTH_FIRST) if YEAR_LAST.fullmatch(text) else ()
    return {one: day for one in orders if (day := _parse_date(text, f"{one} %Y", f"{one} %y"))}


def _parse_date(text: str, *forms: str) -> date | None:
    words = " ".join(re.findall(r"\w+", re.sub(r"(?<=\d)(st|nd|rd|th)\b", "", text)))
    for form in forms:
        with suppress(ValueError):
            return datetime.strptime(words, form).date()
    return None


def _unescaped(cell: str) -> str:
    """Undo the apostrophe with which our own listings keep text from running as a formula."""
    return cell[1:] if cell.startswith("'") and cell[1:].startswith(FORMULA_STARTS) else cell
