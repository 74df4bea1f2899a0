"""Rows as CSV that a spreadsheet shows as they are."""

import csv
import json
from collections.abc import Mapping, Sequence
from typing import Any, TextIO

FORMULA_STARTS = ("=", "+", "-", "@", "\t", "\r")


def write_csv(
    stream: TextIO, rows: Sequence[Mapping[str, Any]], columns: Sequence[str] = ()
) -> None:
    """A nested mapping becomes `outer.inner` columns. `columns` heads a listing with no rows."""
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
