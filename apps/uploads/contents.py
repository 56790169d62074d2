"""The files inside an upload's archives, read straight from the database."""

import struct
from collections import defaultdict
from collections.abc import Iterable, Sequence
from functools import partial
from typing import NamedTuple

from apps.core.errors import InputError
from apps.uploads import archive, blobs
from apps.uploads.archive import Member
from apps.uploads.models import Upload

# Suffix, blob, then the member's offset, span, packed size, size, method and checksum.
LOCATION = struct.Struct("<8s5qHI")
GAP_WORTH_READING = 2**14


class StoredFile(NamedTuple):
    path: str
    root: str
    """The folder that was stripped from the path, if any."""
    blob_id: int
    member: Member

    def spellings(self) -> tuple[str, str, str]:
        """The ways in which a table may name the file, from the most exact to the least."""
        return self.path, f"{self.root}/{self.path}", self.path.rpartition("/")[2]

    def location(self, suffix: str = "") -> bytes:
        """All that is needed to read the file again, without listing its archive."""
        return LOCATION.pack(suffix.encode(), self.blob_id, *self.member[1:])


def locate(locations: bytes) -> dict[str, StoredFile]:
    """The files of joined locations, by the suffix that each was given."""
    return {
        suffix.rstrip(b"\0").decode(): StoredFile("", "", blob_id, Member("", *member))
        for suffix, blob_id, *member in LOCATION.iter_unpack(locations)
    }


def list_files(upload: Upload) -> tuple[list[list[StoredFile]], list[tuple[str, str]]]:
    """The files of each archive, and the name and fault of each archive that cannot be opened."""
    listed, unreadable = [], []
    for stored in upload.archives.select_related("blob"):
        try:
            members = archive.list_members(partial(_read_range, stored.blob_id), stored.blob.size)
        except InputError as error:
            unreadable.append((stored.name, str(error)))
            continue
        if not members:
            unreadable.append((stored.name, "It holds no files."))
            continue
        paths = archive.strip_common_root([member.name for member in members])
        root = members[0].name.removesuffix(paths[0]).strip("/")
        listed.append(
            [StoredFile(path, root, stored.blob_id, member) for path, member in zip(paths, members, strict=True)]
        )
    return listed, unreadable


def only_file(upload: Upload) -> StoredFile:
    archives, unreadable = list_files(upload)
    for _, reason in unreadable:
        raise InputError(reason)
    if sum(map(len, archives)) != 1:
        raise InputError("One file is needed, and this upload holds several.")
    return archives[0][0]


def _read_range(blob_id: int, offset: int, length: int) -> bytes:
    return blobs.read_ranges(blob_id, [(offset, length)])[0]


class Fetched:
    """The packed bytes of some files, fetched together; each is unpacked, or refused, by itself."""

    def __init__(self, files: Iterable[StoredFile]) -> None:
        spans: dict[int, set[tuple[int, int]]] = defaultdict(set)
        for file in files:
            spans[file.blob_id].add((file.member.offset, file.member.span))
        self.windows = {blob_id: _fetch_windows(blob_id, sorted(wanted)) for blob_id, wanted in spans.items()}

    def __getitem__(self, file: StoredFile) -> bytes:
        return archive.extract(file.member, self.windows[file.blob_id][file.member.offset])


def _fetch_windows(blob_id: int, spans: Sequence[tuple[int, int]]) -> dict[int, memoryview]:
    runs: list[list[int]] = []
    run_of_span = []
    for offset, length in spans:
        if runs and offset <= runs[-1][1] + GAP_WORTH_READING:
            runs[-1][1] = max(runs[-1][1], offset + length)
        else:
            runs.append([offset, offset + length])
        run_of_span.append(len(runs) - 1)
    contents = [memoryview(run) for run in blobs.read_ranges(blob_id, [(start, stop - start) for start, stop in runs])]
    return {
        offset: contents[run][offset - runs[run][0] : offset - runs[run][0] + length]
        for (offset, length), run in zip(spans, run_of_span, strict=True)
    }


def read(file: StoredFile) -> bytes:
    return Fetched([file])[file]
