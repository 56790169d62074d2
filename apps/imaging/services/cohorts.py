"""Pairs of MR and CT to train or validate on, from stored series or from an archive."""

import hashlib
import re
from collections.abc import Callable, Iterable, Sequence
from functools import partial
from typing import Any, NamedTuple

from django.template.defaultfilters import pluralize

from apps.core.errors import InputError
from apps.core.progress import Progress
from apps.imaging.models import Series
from apps.imaging.science.refusals import require_measured
from apps.imaging.science.volume import Pair
from apps.imaging.services import volumes
from apps.imaging.services.importing import sources_of
from apps.uploads import services as uploads
from apps.uploads.models import Upload

INSIDE_A_PATIENT = re.compile(r"(axial|coronal|sagittal|ct|mr_t1)(\..*)?", re.IGNORECASE)


class StoredPair(NamedTuple):
    t1: Series
    ct: Series
    t2: Series | None

    def load(self) -> Pair:
        t2 = volumes.load(self.t2.volume) if self.t2 else None
        return Pair(f"Patient #{self.t1.patient_id}", volumes.load(self.t1.volume), volumes.load(self.ct.volume), t2)


class Cohort(Sequence[Pair]):
    """Loads a pair each time that it is asked for, since a cohort of whole heads outgrows memory."""

    def __init__(self, upload: Upload | None) -> None:
        self.upload = upload
        self.loaders: list[Callable[[], Pair]] = []
        self.headers: list[dict[str, Any]] = []
        self.digests: list[str] = []
        self.folders: list[str] = []
        self.left_out = 0

    def add(self, load: Callable[[], Pair], pair: Pair, header: dict[str, Any], folder: str = "") -> None:
        self.digests.append(hashlib.sha256(pair.t1.voxels.astype("<f4").tobytes()).hexdigest())
        self.loaders.append(load)
        self.headers.append(header)
        self.folders.append(folder)

    def leave_out(self, index: int, reason: str) -> None:
        self.left_out += 1
        if self.upload and self.folders[index]:
            uploads.reject(self.upload, [(self.folders[index], reason)])

    def tally(self) -> str:
        used = len(self) - self.left_out
        return f"{used} pair{pluralize(used)}" + (f"; {self.left_out} left out" if self.left_out else "")

    def __len__(self) -> int:
        return len(self.loaders)

    def __getitem__(self, index: int) -> Pair:  # type: ignore[override]
        return self.loaders[index]()


def stored_pairs(series: Iterable[Series]) -> list[StoredPair]:
    by_patient: dict[int, list[Series]] = {}
    for each in {(each.patient_id, each.volume_id): each for each in series}.values():
        by_patient.setdefault(each.patient_id, []).append(each)
    pairs = []
    for patient_id, own in sorted(by_patient.items()):
        cts = [each for each in own if each.modality == "CT"]
        t2s = [each for each in own if each.modality == "MR" and each.weighting == "T2"]
        t1s = [each for each in own if each.modality == "MR" and each not in t2s]
        if len(cts) != 1 or len(t1s) != 1 or len(t2s) > 1:
            found = f"{len(cts)} CT, {len(t1s)} T1 and {len(t2s)} T2"
            raise InputError(
                f"Choose one CT, one T1 and at most one T2 for patient #{patient_id}, not {found}.", ["series"]
            )
        require_measured(cts[0].header, str(cts[0]))
        pairs.append(StoredPair(t1s[0], cts[0], t2s[0] if t2s else None))
    return pairs


def _is_one_patient(paths: list[str]) -> bool:
    """Whether the common root was the patient's own folder, since what lies under it are planes or images."""
    return any(INSIDE_A_PATIENT.fullmatch(path.partition("/")[0]) for path in paths)


def gather(series: Iterable[Series], upload: Upload | None, progress: Progress) -> Cohort:
    """A set in the archive that cannot be read is rejected, and fails no other."""
    from apps.imaging.science.formats import find_training_sets

    cohort = Cohort(upload)
    for pair in stored_pairs(series):
        cohort.add(pair.load, pair.load(), pair.t1.header)
    if upload:
        sets, refusals = find_training_sets(sources_of(upload, _is_one_patient))
        uploads.reject(upload, [(refusal.file, refusal.reason) for refusal in refusals])
        for done, found in enumerate(sets):
            progress(done / len(sets), "Checking the archive")
            try:
                cohort.add(partial(_pair_of, found.load), *found.load(), found.folder)
            except InputError as error:
                uploads.reject(upload, [(found.folder, str(error))])
    if not cohort:
        cause = upload and upload.rejected.first()
        raise InputError(f"There is no usable pair: each patient's folder needs mr_t1 and ct. {cause or ''}".strip())
    return cohort


def _pair_of(load: Callable[[], tuple[Pair, dict[str, Any]]]) -> Pair:
    return load()[0]
