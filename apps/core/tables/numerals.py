"""Numbers as they are typed: with a decimal point or comma, and perhaps a thousands separator."""

import math
import re
from collections.abc import Iterable, Sequence
from typing import NamedTuple

from apps.core.errors import InputError

_PLAIN = re.compile(r"[-+]?(?:\d+(?:(?P<mark>[.,])\d+|\.)?|(?P<bare>[.,])\d+)(?:[eE][-+]?\d+)?")
_GROUPED = re.compile(r"[-+]?[1-9]\d{0,2}(?P<group>[., '])\d{3}(?:(?P=group)\d{3})*(?:(?!(?P=group))[.,]\d+)?")
_AMBIGUOUS = re.compile(r"[-+]?[1-9]\d{0,2}([.,])\d{3}")
_TYPOGRAPHY = str.maketrans("\u2212\u2013\u00a0\u202f\u2009\u2019\uff0e\uff0d\u2011", "--   '.--")
_OTHER_MARK = {".": ",", ",": "."}


class Convention(NamedTuple):
    """What settles whether 1,234 is a little over one or over a thousand."""

    decimal_mark: str | None
    thousands_mark: str | None

    def parse(self, cell: str) -> float:
        text = cell.translate(_TYPOGRAPHY)
        ambiguous = _AMBIGUOUS.fullmatch(text)
        if ambiguous and ambiguous[1] != self.decimal_mark:
            plain = text.replace(ambiguous[1], "")
            if ambiguous[1] != self.thousands_mark:
                decimal = text.replace(",", ".")
                raise InputError(f"{cell!r} could mean {decimal} or {plain}. Write it as {decimal}0 or as {plain}.")
            text = plain
        elif not _PLAIN.fullmatch(text):
            grouped = _GROUPED.fullmatch(text)
            text = text.replace(grouped["group"], "") if grouped else "nan"
        value = float(text.replace(",", "."))
        if not math.isfinite(value):
            raise InputError(f"{cell[:40]!r} is not a number." if cell else "the value is missing.")
        return value


def infer_convention(cells: Iterable[str], default_mark: str | None) -> Convention:
    """Learn from the cells that can be read only one way."""
    decimal_marks, thousands_marks = set(), set()
    for cell in cells:
        text = cell.translate(_TYPOGRAPHY)
        if _AMBIGUOUS.fullmatch(text):
            continue
        if plain := _PLAIN.fullmatch(text):
            if mark := plain["mark"] or plain["bare"]:
                decimal_marks.add(mark)
        elif grouped := _GROUPED.fullmatch(text):
            if grouped["group"] in _OTHER_MARK:
                thousands_marks.add(grouped["group"])
                decimal_marks.add(_OTHER_MARK[grouped["group"]])
            else:
                decimal_marks.update(_OTHER_MARK.keys() & text)
    if len(decimal_marks) > 1:
        return Convention(None, None)
    return Convention(next(iter(decimal_marks), default_mark), next(iter(thousands_marks), None))


def may_be_thousands(column: Sequence[str]) -> bool:
    """True of 564, 3.365, 1.207 and so on: whole numbers beside many that all have three decimals."""
    marked = [cell for cell in column if "." in cell or "," in cell]
    whole = len(column) - len(marked) - column.count("0")
    return whole > 0 and len(marked) >= 10 and all(map(_AMBIGUOUS.fullmatch, marked))


def looks_numeric(cell: str) -> bool:
    text = cell.translate(_TYPOGRAPHY)
    return bool(_PLAIN.fullmatch(text) or _GROUPED.fullmatch(text)) or text.lower() in ("nan", "inf", "-inf")


def unambiguous(value: float) -> str:
    """A spreadsheet's number as text that means the same in any convention."""
    text = repr(value).removesuffix(".0")
    return text + "0" if _AMBIGUOUS.fullmatch(text) else text
