"""From an upload's files to recordings, each with its owner, and from recordings to spectra."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

from apps.core.errors import InputError
from apps.triage.models import Scan
from apps.triage.models.casualties import LONGEST_TAG
from apps.triage.science.formats import group_files, read_spectra
from apps.triage.science.manifest import Person, casualty_from_path, is_labels, is_manifest, read_manifest
from apps.triage.science.spectrum import Spectrum
from apps.uploads import contents
from apps.uploads.contents import Fetched, StoredFile
from apps.uploads.models import Upload

LARGEST_FILE_BYTES = 2**28


class Recording(NamedTuple):
    main: StoredFile
    companions: dict[str, StoredFile]

    def files(self) -> list[StoredFile]:
        return [self.main, *self.companions.values()]

    def source(self) -> bytes:
        return self.main.location() + b"".join(file.location(suffix) for suffix, file in self.companions.items())

    def spectra(self, fetched: Fetched, field_unit: str, frequency_ghz: float | None) -> list[Spectrum]:
        companions = {suffix: fetched[file] for suffix, file in self.companions.items()}
        return read_spectra(
            self.main.path, fetched[self.main], companions, field_unit=field_unit or None, frequency_ghz=frequency_ghz
        )


@dataclass
class Delivery:
    """What an upload holds."""

    recordings: dict[str, list[Recording]] = field(default_factory=dict)
    people: dict[str, Person] = field(default_factory=dict)
    owners: dict[str, str] = field(default_factory=dict)
    label_files: list[StoredFile] = field(default_factory=list)
    rejected: list[tuple[str, str]] = field(default_factory=list)

    def refusal(self, reason: str) -> InputError:
        """Refuses the whole upload, naming the first rejected file as a likely cause."""
        return InputError(" ".join([reason, *(f"{file}: {why}" for file, why in self.rejected[:1])]))


def unpack(upload: Upload, given_tag: str = "") -> Delivery:
    archives, unreadable = contents.list_files(upload)
    delivery = Delivery(rejected=unreadable)
    spectrum_files = [[file for file in files if not _take_aside(file, delivery)] for files in archives]
    for recording in _pair(spectrum_files, delivery):
        tag = given_tag or _owner(recording.main, delivery)
        if not tag:
            reason = "Whose scan is this? Put it in a folder named by the tag, or give the tag with the upload."
            delivery.rejected.append((recording.main.path, reason))
        elif len(tag) > LONGEST_TAG:
            delivery.rejected.append((recording.main.path, f"Its tag is longer than {LONGEST_TAG} characters."))
        else:
            delivery.recordings.setdefault(tag, []).append(recording)
    return delivery


def _take_aside(file: StoredFile, delivery: Delivery) -> bool:
    if file.member.size > LARGEST_FILE_BYTES:
        delivery.rejected.append((file.path, f"It is larger than {LARGEST_FILE_BYTES // 2**20} MiB."))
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
    delivery.owners |= {beside(file, path): tag for path, tag in manifest.owners.items()}


def beside(table: StoredFile, path: str) -> str:
    """The path in the upload of a file that a table names from its own folder."""
    folder = table.path[: table.path.rfind("/") + 1]
    return path if path.startswith(folder) else folder + path


def _pair(archives: list[list[StoredFile]], delivery: Delivery) -> list[Recording]:
    """Pairs within each archive first, since two archives may use the same names, and then across them."""
    recordings: list[Recording] = []
    single: list[StoredFile] = []
    for files in archives:
        single += [files[index] for index, _ in _group(files, recordings)]
    delivery.rejected += [(single[index].path, reason) for index, reason in _group(single, recordings)]
    return recordings


def _group(files: list[StoredFile], recordings: list[Recording]) -> list[tuple[int, str]]:
    grouped = group_files([file.path for file in files])
    recordings += [
        Recording(files[main], {suffix: files[index] for suffix, index in companions.items()})
        for main, companions in grouped.recordings
    ]
    return grouped.rejected


def _owner(file: StoredFile, delivery: Delivery) -> str | None:
    if delivery.owners:
        for spelling in file.spellings():
            if spelling in delivery.owners:
                return delivery.owners[spelling]
    tag = casualty_from_path(file.path)
    if "/" in file.path or not file.root or tag in delivery.people:
        return tag
    # One person's folder, sent alone, has lost its name as the common root: A17/scan_01.DSC is not from "scan".
    if not tag or file.root in delivery.people or (_has_digit(file.root) and not _has_digit(tag)):
        return file.root.strip()
    return tag


def _has_digit(text: str) -> bool:
    return any(map(str.isdigit, text))


def spectra_of(scans: Sequence[Scan]) -> list[Spectrum]:
    """Reads stored scans again from their archives. Select their uploads with them."""
    recordings = {}
    for scan in scans:
        companions = contents.locate(scan.source)
        recordings[scan.upload_id, bytes(scan.source)] = (
            Recording(companions.pop("")._replace(path=scan.file), companions),
            scan.upload,
        )
    fetched = Fetched(file for recording, _ in recordings.values() for file in recording.files())
    traces = {
        key: recording.spectra(fetched, upload.field_unit, upload.frequency_ghz)
        for key, (recording, upload) in recordings.items()
    }
    return [traces[scan.upload_id, bytes(scan.source)][scan.trace] for scan in scans]
