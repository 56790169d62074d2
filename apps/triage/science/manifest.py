"""What accompanies the scans: whose they are, tooth volumes, given doses and labels."""

import re
import unicodedata
from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import NamedTuple, TypeVar

from apps.core.errors import InputError
from apps.core.tables import Table, column_key, read_records
from apps.triage.science.volume import POSSIBLE_MM3

_TABLE_SUFFIXES = (".csv", ".tsv", ".txt", ".xlsx")
_FILE_SYNONYMS = ("file name", "path", "file path")
TAG_SYNONYMS = ("tag", "casualty id", "casualty tag", "tag number")
_MANIFEST_COLUMNS = {
    "casualty": TAG_SYNONYMS,
    "tooth_volume_mm3": ("volume_mm3",),
    "dose_gy": ("given_dose_gy",),
    "file": _FILE_SYNONYMS,
}
# The digits are the classes of Xiong et al. (2024).
_LABELS = {
    **dict.fromkeys(("valid", "0"), "valid"),
    **dict.fromkeys(("nosignal", "1"), "no_signal"),
    **dict.fromkeys(("disturbed", "2"), "disturbed"),
}
UNKNOWN = frozenset(("", "-", "\u2013", "\u2014", "?", "na", "n/a", "#n/a", "nan", "none", "null", "unknown"))
# Wide enough for any tooth and any calibration, and narrow enough to catch cm³ and a sign.
_RANGES = {"tooth_volume_mm3": POSSIBLE_MM3, "dose_gy": (0.0, 100_000.0)}
_NEAR_MISSES = {
    "tooth_volume_mm3": (re.compile("vol(?!unt)|mm3"), "is in mm³"),
    "dose_gy": (re.compile("dos(?:e|is)"), "is in Gy"),
    "file": (re.compile("^(?:scan)?file|^scan$"), "holds the paths of scans"),
}
# Both forms stop a spreadsheet from stripping zeros, and outlive it in the saved file.
_KEPT_AS_TEXT = re.compile(r'="(.*)"|\'(\d+)')
_ROUNDED_BY_A_SPREADSHEET = re.compile(r"\d(?:[.,]\d+)?[Ee]\+\d\d")
_PLAIN_TYPE = str.maketrans("\u2010\u2011\u2013\u2014\u2212", "-----", "\u200e\u200f\u202a\u202c\u2060\u00ad")

Value = TypeVar("Value")


class Person(NamedTuple):
    tooth_volume_mm3: float | None = None
    dose_gy: float | None = None


@dataclass
class Manifest:
    people: dict[str, Person] = field(default_factory=dict)
    owners: dict[str, str] = field(default_factory=dict)
    """The tag for each file path that the manifest lists."""
    problems: list[str] = field(default_factory=list)


def is_manifest(name: str) -> bool:
    return _is_table(name, "manifest")


def is_labels(name: str) -> bool:
    return _is_table(name, "labels")


def _is_table(name: str, stem: str) -> bool:
    """Also under the names that copies get, such as "manifest (1).csv"."""
    return name.lower().endswith(_TABLE_SUFFIXES) and _base_name(name).lower().startswith(stem)


def casualty_from_path(path: str) -> str | None:
    """The folder that holds the file, else its name up to the last underscore."""
    folders, _, name = path.replace("\\", "/").rpartition("/")
    folder = folders.rpartition("/")[2].strip()
    return _tag(folder if folder not in ("", ".", "..") else name.rpartition("_")[0]) or None


def match_tags(listed: Iterable[str], found: Iterable[str]) -> dict[str, str]:
    """The found tag that each listed tag stands for: itself, or one that differs only in leading zeros, case, spaces
    or typography. Where either side has two such spellings they may be two people, so only exact matches count."""
    listed, found = set(listed), set(found)
    if listed <= found or found <= listed:
        return {tag: tag for tag in listed & found}
    spellings: dict[str, tuple[set[str], set[str]]] = defaultdict(lambda: (set(), set()))
    for side, tags in enumerate((listed, found)):
        for tag in tags:
            spellings[_loose_tag(tag)][side].add(tag)
    matches: dict[str, str] = {}
    for as_listed, as_found in spellings.values():
        if len(as_listed) == len(as_found) == 1:
            matches[as_listed.pop()] = as_found.pop()
        else:
            matches.update((tag, tag) for tag in as_listed & as_found)
    return matches


def _loose_tag(tag: str) -> str:
    plain = unicodedata.normalize("NFKC", _unwrapped(tag)).translate(_PLAIN_TYPE).casefold()
    # A space between digits is kept, because "1 23" and "12 3" are not one tag.
    compact = re.sub(r"(?<!\d) | (?!\d)", "", " ".join(plain.split()))
    # pandas writes 7 as 7.0 when its column has a gap.
    return re.sub(r"(?<![\d.,])0+(?=\d)", "", re.sub(r"^(\d+)\.0$", r"\1", compact))


def read_tag(cell: str, line: int) -> str:
    """Empty for a placeholder. As a tag, "unknown" would make one person of several."""
    tag = _tag(_unwrapped(cell))
    if _ROUNDED_BY_A_SPREADSHEET.fullmatch(tag):
        raise InputError(f"Line {line}: a spreadsheet has rounded the tag to {tag[:40]}. Format its column as text.")
    return tag if column_key(tag) and tag.lower() not in UNKNOWN and tag.lower() != "ditto" else ""


def _unwrapped(cell: str) -> str:
    wrapped = _KEPT_AS_TEXT.fullmatch(cell)
    return wrapped.expand(r"\1\2") if wrapped else cell


def read_manifest(name: str, content: bytes) -> Manifest:
    """A bad cell loses only itself, and a value that two rows disagree on stays unknown."""
    table = read_records(content, _MANIFEST_COLUMNS, required=["casualty"])
    problems = [*table.problems, *table.passed_over, *_unread_columns(table.header)]
    columns = {column: index for index, column in enumerate(table.header)}
    values: dict[str, dict[str, float | None]] = {quantity: {} for quantity in _RANGES if quantity in columns}
    owners: dict[str, str | None] = {}
    spellings: dict[str, str] = {}  # Paths are looked up in any case, so A.DSC and a.dsc are one file.
    tags: list[str] = []
    for row, (line, cells) in enumerate(zip(table.lines, table.rows, strict=True)):
        try:
            tag = read_tag(cells[columns["casualty"]], line)
        except InputError as error:
            problems.append(str(error))
            continue
        if not tag:
            if any(map(column_key, cells)):
                problems.append(f"Line {line}: the casualty is missing.")
            continue
        tags.append(tag)
        for quantity, known in values.items():
            try:
                value = _quantity(table, row, columns[quantity])
            except InputError as error:
                problems.append(str(error))
                continue
            if value is not None and not _agrees(known, tag, value):
                problems.append(f"Line {line}: {tag} has another {quantity} on an earlier line, so neither is used.")
        path = _path(cells[columns["file"]]) if "file" in columns else ""
        if path and not _agrees(owners, spellings.setdefault(path.casefold(), path), tag):
            problems.append(f"Line {line}: {path} has another casualty on an earlier line, so neither is used.")
    people = {tag: Person(**{quantity: known.get(tag) for quantity, known in values.items()}) for tag in tags}
    return Manifest(people, {path: tag for path, tag in owners.items() if tag}, problems)


def read_labels(name: str, content: bytes) -> dict[str, str]:
    """Labels teach the screen, so a doubtful one refuses the file. A row with an empty label is unlabelled."""
    table = read_records(content, {"file": _FILE_SYNONYMS, "label": ("class",)}, required=["file", "label"])
    if table.problems:
        raise InputError(table.problems[0])
    file_column, label_column = table.header.index("file"), table.header.index("label")
    labels: dict[str, str] = {}
    spellings: dict[str, str] = {}
    for line, cells in zip(table.lines, table.rows, strict=True):
        path, written = _path(cells[file_column]), cells[label_column]
        if not written:
            continue
        label = _LABELS.get(column_key(written) if written[0].isalpha() else re.sub(r"[.,]0+$", "", written))
        if label is None:
            raise InputError(f"Line {line}: the label must be valid, no_signal or disturbed, not {written[:40]!r}.")
        if not path:
            raise InputError(f"Line {line}: the file is missing.")
        if labels.setdefault(spellings.setdefault(path.casefold(), path), label) != label:
            raise InputError(f"Line {line}: {path} has another label on an earlier line. Keep one.")
    return labels


def _base_name(path: str) -> str:
    return path[max(path.rfind("/"), path.rfind("\\")) + 1 :]


def _tag(text: str) -> str:
    # macOS decomposes the accents in file names, and a manifest's tags must still match its folders.
    return unicodedata.normalize("NFC", text.strip())


def _path(cell: str) -> str:
    if cell.lower() in UNKNOWN:
        return ""
    return unicodedata.normalize("NFC", cell).replace("\\", "/").removeprefix("./").lstrip("/")


def _unread_columns(header: list[str]) -> list[str]:
    return [
        f"The column {written[:40]!r} was not read. If it {condition}, name it {column}."
        for column, (pattern, condition) in _NEAR_MISSES.items()
        for written in header
        if column not in header and pattern.search(column_key(written))
    ]


def _quantity(table: Table, row: int, column: int) -> float | None:
    if table.rows[row][column].lower() in UNKNOWN:
        return None
    name, value = table.header[column], table.number(row, column)
    lowest, highest = _RANGES[name]
    if not lowest <= value <= highest:
        raise InputError(f"Line {table.lines[row]}, {name}: {value:g} is not between {lowest:g} and {highest:g}.")
    return value


def _agrees(known: dict[str, Value | None], key: str, value: Value) -> bool:
    """Record the value. After a disagreement the key stays None."""
    if known.setdefault(key, value) == value:
        return True
    known[key] = None
    return False
