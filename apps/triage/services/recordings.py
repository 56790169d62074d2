"""The stored files of one recording, and the spectra in them."""

from collections.abc import Sequence
from typing import NamedTuple

from apps.triage.models import Scan
from apps.triage.science.formats import read_spectra
from apps.triage.science.spectrum import Spectrum
from apps.uploads import contents
from apps.uploads.contents import Fetched, StoredFile


class Recording(NamedTuple):
    main: StoredFile
    companions: dict[str, StoredFile]

    @classmethod
    def at(cls, path: str, source: bytes) -> "Recording":
        companions = contents.locate(source)
        main = companions.pop("")
        return cls(StoredFile(path, "", main.blob_id, main.member), companions)

    def files(self) -> list[StoredFile]:
        return [self.main, *self.companions.values()]

    def source(self) -> bytes:
        source = self.main.location()
        for suffix, file in self.companions.items():
            source += file.location(suffix)
        return source

    def spectra(self, fetched: Fetched, field_unit: str, frequency_ghz: float | None) -> list[Spectrum]:
        companions = {suffix: fetched[file] for suffix, file in self.companions.items()}
        return read_spectra(
            self.main.path, fetched[self.main], companions, field_unit=field_unit or None, frequency_ghz=frequency_ghz
        )


def spectra_of(scans: Sequence[Scan]) -> list[Spectrum]:
    """Reads stored scans again from their archives. Select their uploads with them."""
    recordings = {
        (scan.upload_id, bytes(scan.source)): (Recording.at(scan.file, scan.source), scan.upload) for scan in scans
    }
    fetched = Fetched(file for recording, _ in recordings.values() for file in recording.files())
    traces = {
        key: recording.spectra(fetched, upload.field_unit, upload.frequency_ghz)
        for key, (recording, upload) in recordings.items()
    }
    return [traces[scan.upload_id, bytes(scan.source)][scan.trace] for scan in scans]
