"""Sets of MR and CT in an archive, found by their names."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import PurePosixPath
from typing import Any

from apps.core.errors import InputError
from apps.imaging.science.formats.naming import stem
from apps.imaging.science.formats.reading import read_images
from apps.imaging.science.formats.results import Image, Refusal, Source
from apps.imaging.science.refusals import require_measured
from apps.imaging.science.volume import Pair

_ROLE = re.compile(r"(?P<mr_t1>mri?|(?:mri?)?t1w?)|(?P<mr_t2>(?:mri?)?t2w?)|(?P<ct>ct)|(?P<mask>mask)")
_MODALITIES = {"mr_t1": "MR", "mr_t2": "MR", "ct": "CT"}


@dataclass(frozen=True, slots=True)
class TrainingSet:
    patient: str
    folder: str
    sources: dict[str, list[Source]]
    """The files of each role: mr_t1, ct, and perhaps mr_t2 and mask."""

    def load(self) -> tuple[Pair, dict[str, Any]]:
        """The pair, and the header of its T1."""
        images = {role: _read_role(role, files) for role, files in self.sources.items()}
        identifiers = {image.header.get("patient_id") for image in images.values()} - {None}
        if len(identifiers) > 1:
            raise InputError(f"{self.folder}: its images have different patient IDs.")
        require_measured(images["ct"].header, f"{self.folder}: its ct")
        volumes = {role: image.volume for role, image in images.items()}
        pair = Pair(self.patient, volumes["mr_t1"], volumes["ct"], volumes.get("mr_t2"), volumes.get("mask"))
        header = images["mr_t1"].header
        return pair, header | {"weighting": header["weighting"] or "T1"}


def find_training_sets(files: Sequence[Source]) -> tuple[list[TrainingSet], list[Refusal]]:
    folders: dict[tuple[str, ...], dict[str, list[Source]]] = {}
    refusals = []
    for source in sorted(files, key=lambda source: source[0]):
        if place := _place(source[0]):
            folders.setdefault(place[0], {}).setdefault(place[1], []).append(source)
        else:
            refusals.append(Refusal(source[0], "It is not an mr_t1, mr_t2, ct or mask inside a patient's folder."))
    sets = []
    for parts, sources in folders.items():
        folder = "/".join(parts)
        if missing := [role for role in ("mr_t1", "ct") if role not in sources]:
            first = next(iter(sources.values()))[0][0]
            refusals.append(Refusal(first, f"The set in {folder} has no {' and no '.join(missing)}."))
        else:
            sets.append(TrainingSet(parts[0], folder, sources))
    return sets, refusals


def _place(path: str) -> tuple[tuple[str, ...], str] | None:
    """The folder of a file's set, and its role there. The top-level folder is the patient, whatever its name."""
    parts = PurePosixPath(path).parts
    matches = [_ROLE.fullmatch(re.sub(r"[ _-]", "", stem(part).lower())) for part in parts[1:]]
    roles = [(depth, str(match.lastgroup)) for depth, match in enumerate(matches, 1) if match]
    # In patient/MR/T2/, the outer name marks the set and the inner one the role.
    return (parts[: roles[0][0]], roles[-1][1]) if roles else None


def _read_role(role: str, files: Sequence[Source]) -> Image:
    image, refusals = None, []
    for found in read_images(files, lambda *_: None):
        if isinstance(found, Refusal):
            refusals.append(found)
        elif image:
            raise InputError(f"{found.paths[0]}: there is more than one volume for {role}. Keep one.")
        else:
            image = found
    if image is None:
        refusal = refusals[-1] if refusals else Refusal(files[0][0], "It holds no image.")
        raise InputError(f"{refusal.file}: {refusal.reason}")
    if _MODALITIES.get(role, image.modality) != image.modality:
        raise InputError(f"{image.paths[0]}: {role} must be {_MODALITIES[role]}, but this is {image.modality}.")
    return image
