"""Reads the scans of a laboratory's teeth: those of a calibration, and the reference."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from typing import Any

from apps.core.errors import InputError
from apps.triage.science.spectrum import Spectrum
from apps.triage.services.delivery import Delivery
from apps.triage.services.recordings import Recording
from apps.uploads.contents import Fetched
from apps.uploads.models import Upload
from apps.uploads.services import reject


def read_tooth(
    delivery: Delivery, recordings: Sequence[Recording], settings: Mapping[str, Any]
) -> tuple[list[tuple[Recording, list[Spectrum]]], InputError | None]:
    """What could be read, and an error that a setting would settle. The delivery notes what could not."""
    read, ambiguity = [], None
    fetched = Fetched(file for recording in recordings for file in recording.files())
    for recording in recordings:
        try:
            read.append((recording, recording.spectra(fetched, **settings)))
        except InputError as error:
            delivery.rejected.append((recording.main.path, str(error)))
            ambiguity = error if error.needs else ambiguity
    return read, ambiguity


@contextmanager
def recording_rejections(upload: Upload, delivery: Delivery) -> Iterator[None]:
    """Stores the rejected files, in place of an earlier run's, even if the whole upload is refused."""
    try:
        yield
    finally:
        upload.rejected.all().delete()
        reject(upload, delivery.rejected)
