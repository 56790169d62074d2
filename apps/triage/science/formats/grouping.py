"""Which files of an upload make up one recording."""

from collections.abc import Sequence
from typing import NamedTuple

from apps.triage.science.formats.registry import FORMATS, missing_half

_MAIN_SUFFIX = {
    companion: main
    for main, file_format in FORMATS.items()
    if file_format.data_suffix
    for companion in (file_format.data_suffix, *file_format.optional_suffixes)
}
_AMBIGUOUS = "Several files have this name, so it is not clear which belong together. Send them in separate folders."


class Grouped(NamedTuple):
    recordings: list[tuple[int, dict[str, int]]]
    """The index of each main file, with the indices of its companions by lower-case suffix."""
    rejected: list[tuple[int, str]]


def group_files(names: Sequence[str]) -> Grouped:
    """Every index appears once in the result. Recordings keep the order in which they first appear."""
    groups: dict[str | int, dict[str, int]] = {}
    namesakes: dict[str, list[int]] = {}
    for index, name in enumerate(names):
        dot = name.rfind(".")
        suffix = name[dot:].lower()
        key = name[:dot] + _MAIN_SUFFIX.get(suffix, suffix)
        files = groups.get(key)
        if files is None:
            groups[key] = {suffix: index}
        elif suffix not in files:
            files[suffix] = index
        elif suffix in _MAIN_SUFFIX or suffix in _MAIN_SUFFIX.values():
            namesakes.setdefault(key, []).append(index)
        else:
            groups[index] = {suffix: index}

    # A descriptor paired with another scan's data would give a plausible, wrong spectrum.
    rejected = [
        (index, _AMBIGUOUS) for key, extra in namesakes.items() for index in (*groups.pop(key).values(), *extra)
    ]
    recordings = []
    for files in groups.values():
        suffix = next(iter(files))
        main_suffix = _MAIN_SUFFIX.get(suffix, suffix)
        file_format = FORMATS.get(main_suffix)
        data_suffix = file_format and file_format.data_suffix
        if main_suffix in files and (not data_suffix or data_suffix in files):
            recordings.append((files.pop(main_suffix), files))
        else:
            reason = missing_half(data_suffix if data_suffix and main_suffix in files else main_suffix)
            rejected.extend((index, reason) for index in files.values())
    return Grouped(recordings, sorted(rejected))
