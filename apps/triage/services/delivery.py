"""Sorts an upload's files into manifests, labels and recordings, each recording with its owner."""

from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import Generic, TypeVar

from apps.core.errors import InputError
from apps.triage.models.casualties import LONGEST_TAG
from apps.triage.science.formats import group_files
from apps.triage.science.manifest import Person, casualty_from_path, is_labels, is_manifest, match_tags, read_manifest
from apps.triage.science.ownership import owner_by_path
from apps.triage.services.recordings import Recording
from apps.uploads import contents
from apps.uploads.archive import is_zip
from apps.uploads.contents import StoredFile
from apps.uploads.models import Upload

LARGEST_FILE_BYTES = 2**28
NO_OWNER = "Whose scan is this? Put it in a folder named by the tag, or give the tag with the upload."
NO_FILE_FOUND = "None of the files that it lists is in this upload, so it gave no scan an owner."

Value = TypeVar("Value")


class ByFile(Generic[Value]):
    """What tables say of files. A table in a file's own archive outranks the others."""

    def __init__(self) -> None:
        self.tables: dict[int, dict[str, Value | None]] = {}

    def add(self, table: StoredFile, values: dict[str, Value]) -> list[str]:
        """Returns the paths of which the archive has now said two things. Neither counts."""
        folder, disputed = table.path[: table.path.rfind("/") + 1], []
        for path, value in values.items():
            known = self.tables.setdefault(table.blob_id, {})
            from_top = (path if path.startswith(folder) else folder + path).casefold()
            if known.setdefault(from_top, value) != value:
                known[from_top] = None
                disputed.append(path)
        return disputed

    def find(self, files: list[StoredFile]) -> Value | None:
        if not self.tables:
            return None
        spellings = [spelling.casefold() for file in files for spelling in file.spellings()]
        for tables in ([self.tables.get(files[0].blob_id, {})], self.tables.values()):
            for spelling in spellings:
                if found := {table[spelling] for table in tables if spelling in table}:
                    return found.pop() if len(found) == 1 else None
        return None


@dataclass
class Delivery:
    """What an upload holds. Someone with only halves of file pairs has an empty list of recordings."""

    recordings: dict[str, list[Recording]] = field(default_factory=dict)
    people: dict[str, Person] = field(default_factory=dict)
    owners: ByFile[str] = field(default_factory=ByFile)
    lists_files: tuple[str, str] | None = None
    """A manifest that gives files their owners, and one of those files."""
    halves: dict[str, list[StoredFile]] = field(default_factory=dict)
    label_files: list[StoredFile] = field(default_factory=list)
    rejected: list[tuple[str, str]] = field(default_factory=list)

    def refusal(self, reason: str) -> InputError:
        """Refuses the whole upload, naming the first rejected file as a likely cause."""
        return InputError(" ".join([reason, *(f"{file}: {why}" for file, why in self.rejected[:1])]))


def unpack(upload: Upload, given_tag: str = "") -> Delivery:
    archives, unreadable = contents.list_files(upload)
    delivery = Delivery(rejected=unreadable)
    recordings, halves = _pair([[file for file in files if not _take_aside(file, delivery)] for files in archives])
    named_alike = _named_alike(recording.main for recording in recordings)

    def owner(files: list[StoredFile]) -> str | None:
        main = files[0]
        return (
            given_tag
            or delivery.owners.find(files)
            or owner_by_path(main.path, main.root, delivery.people, alone=named_alike.get(main.blob_id, True))
        )

    for recording in recordings:
        if not (tag := owner(recording.files())):
            delivery.rejected.append((recording.main.path, NO_OWNER))
        elif len(tag) > LONGEST_TAG:
            delivery.rejected.append((recording.main.path, f"Its tag is longer than {LONGEST_TAG} characters."))
        else:
            delivery.recordings.setdefault(tag, []).append(recording)
    for half, reason in halves:
        delivery.rejected.append((half.path, reason))
        if (tag := owner([half])) and len(tag) <= LONGEST_TAG:
            delivery.recordings.setdefault(tag, [])
            delivery.halves.setdefault(tag, []).append(half)
    if delivery.lists_files and recordings and not any(delivery.owners.find(each.files()) for each in recordings):
        manifest, listed = delivery.lists_files
        example = f"It has {listed}, and the upload has {recordings[0].main.path}."
        delivery.rejected.append((manifest, f"{NO_FILE_FOUND} {example}"))
    spelled = match_tags(delivery.people, delivery.recordings)
    delivery.people = {spelled.get(tag, tag): person for tag, person in delivery.people.items()}
    return delivery


def _take_aside(file: StoredFile, delivery: Delivery) -> bool:
    if file.member.size > LARGEST_FILE_BYTES:
        delivery.rejected.append((file.path, f"It is larger than {LARGEST_FILE_BYTES // 2**20} MiB."))
    elif is_zip(file.path):
        delivery.rejected.append((file.path, "An archive inside an archive is not opened. Upload it by itself."))
    elif is_labels(file.path):
        delivery.label_files.append(file)
    elif is_manifest(file.path):
        _read_manifest(file, delivery)
    else:
        return False
    return True


def _read_manifest(file: StoredFile, delivery: Delivery) -> None:
    try:
        manifest = read_manifest(file.path, contents.read(file))
    except InputError as error:
        delivery.rejected.append((file.path, str(error)))
        return
    delivery.rejected += [(file.path, problem) for problem in manifest.problems]
    for tag, person in manifest.people.items():
        if len(tag) > LONGEST_TAG:
            delivery.rejected.append((file.path, f"A tag is longer than {LONGEST_TAG} characters."))
        elif delivery.people.setdefault(tag, person) != person:
            delivery.rejected.append((file.path, f"Another manifest gives other values for {tag}, so neither counts."))
            delivery.people[tag] = Person(tooth_volume_mm3=None, dose_gy=None)
    for path in delivery.owners.add(file, manifest.owners):
        delivery.rejected.append(
            (file.path, f"Another row or manifest gives {path} to someone else, so neither counts.")
        )
    if manifest.owners:
        delivery.lists_files = file.path, next(iter(manifest.owners))


def _pair(archives: list[list[StoredFile]]) -> tuple[list[Recording], list[tuple[StoredFile, str]]]:
    """Pairs within each archive first, since two archives may use the same names, and then across them."""
    recordings: list[Recording] = []

    def group(files: list[StoredFile]) -> list[tuple[StoredFile, str]]:
        grouped = group_files([file.path for file in files])
        recordings.extend(
            Recording(files[main], {suffix: files[index] for suffix, index in companions.items()})
            for main, companions in grouped.recordings
        )
        return [(files[index], reason) for index, reason in grouped.rejected]

    return recordings, group([half for files in archives for half, _ in group(files)])


def _named_alike(files: Iterable[StoredFile]) -> dict[int, bool]:
    """For each archive, whether the files at its top all share one name up to the last underscore."""
    names: dict[int, set[str | None]] = {}
    for file in files:
        if "/" not in file.path:
            names.setdefault(file.blob_id, set()).add(casualty_from_path(file.path))
    return {blob_id: len(found) == 1 for blob_id, found in names.items()}
