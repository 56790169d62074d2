"""The files of one DICOM series made into a volume, or named for what they are."""

from collections.abc import Iterator, Sequence

import numpy as np

from apps.core.errors import InputError
from apps.imaging.science.formats.dicom_instances import Frame, Instance, decode_frames
from apps.imaging.science.formats.limits import MIN_SPACING_MM, check_shape
from apps.imaging.science.formats.results import Image, Refusal, parsing
from apps.imaging.science.formats.stacking import POSITION_TOLERANCE_MM, slice_normal, stack_slices
from apps.imaging.science.formats.values import background, clean_values

_MIN_SLICES_BESIDE_AN_OVERVIEW = 10


def read_series(instances: Sequence[Instance]) -> Iterator[Image | Refusal]:
    kinds: dict[str, list[Instance]] = {}
    overview = _overview_picture(instances)
    for instance in instances:
        kinds.setdefault("a localiser" if instance is overview else instance.unusable_as, []).append(instance)
    for unusable_as, members in kinds.items():
        try:
            if unusable_as:
                raise InputError(f"It is {unusable_as}, not an anatomical MR or CT volume.")
            yield from _assemble(members)
        except InputError as error:
            files = "1 file" if len(members) == 1 else f"{len(members)} files"
            yield Refusal(members[0].source[0], f'Series "{members[0].description}" ({files}): {error}')


def _overview_picture(instances: Sequence[Instance]) -> Instance | None:
    """Reformatted series often start with one picture in another plane, which shows where the slices lie."""
    slices = [instance for instance in instances if len(instance.frames) == 1]
    if len(slices) < _MIN_SLICES_BESIDE_AN_OVERVIEW:
        return None
    steps = np.array([instance.frames[0].steps for instance in slices])
    directions = steps / np.linalg.norm(steps, axis=2, keepdims=True)
    odd = np.flatnonzero(np.abs(directions - np.median(directions, axis=0)).max(axis=(1, 2)) > 0.5)
    return slices[odd[0]] if len(odd) == 1 else None


def _assemble(members: Sequence[Instance]) -> Iterator[Image | Refusal]:
    _check_identity(members)
    instances = _without_copies(members)
    while True:
        slices, origins, damaged = _decode(instances)
        if not damaged:
            break
        if len(damaged) > 1 or len(instances) == 1:
            raise InputError(f"{damaged[0].file}: {damaged[0].reason}")
        # The others may still make a volume, with that slice filled in.
        yield damaged[0]
        instances = [instance for instance in instances if instance.source[0] != damaged[0].file]
    first = instances[0]
    frame = first.frames[0]
    with parsing("DICOM"):
        notes = clean_values(slices, first.modality)
        volume, changes = stack_slices(slices, frame.steps, origins, frame.thickness_mm, background(first.modality))
    del slices
    paths = [instance.source[0] for instance in instances]
    yield Image(volume, first.modality, first.description, paths, notes + changes, first.header)


def _check_identity(instances: Sequence[Instance]) -> None:
    for key in ("patient_id", "issuer", "patient_name", "birth_date"):
        if len({instance.header.get(key) for instance in instances}) > 1:
            raise InputError(f"Its files belong to more than one patient: they differ in {key.replace('_', ' ')}.")
    if len({(instance.modality, instance.header.get("frame_of_reference_uid")) for instance in instances}) > 1:
        raise InputError("Its files differ in modality or frame of reference.")


def _without_copies(instances: Sequence[Instance]) -> list[Instance]:
    """Some anonymisers give all slices one UID, so a copy must also lie in the same place."""
    unique: dict[tuple[str, bytes], Instance] = {}
    for instance in instances:
        unique.setdefault((instance.uid or instance.source[0], instance.frames[0].origin.tobytes()), instance)
    return list(unique.values())


def _decode(instances: Sequence[Instance]) -> tuple[np.ndarray, np.ndarray, list[Refusal]]:
    """The slices and their origins in order of position, and up to two files that could not be decoded."""
    frames = [frame for instance in instances for frame in instance.frames]
    with parsing("DICOM"):
        order = _slice_order(frames)
    check_shape((*frames[0].shape, len(frames)))
    slices = np.empty((len(frames), *frames[0].shape), np.float32)
    places = iter(np.argsort(order))
    damaged = []
    for instance in instances:
        path, fetch = instance.source
        outputs = [slices[next(places)] for _ in instance.frames]
        try:
            decode_frames(fetch(), outputs)
        except InputError as error:
            damaged.append(Refusal(path, str(error)))
            if len(damaged) > 1:
                break
    return slices, np.array([frames[index].origin for index in order]), damaged


def _slice_order(frames: Sequence[Frame]) -> np.ndarray:
    first = frames[0]
    normal = slice_normal(first.steps)
    if any(abs(slice_normal(frame.steps) @ normal) < 0.999 for frame in frames):
        raise InputError("It is a localiser or a set of views in several orientations, not one volume.")
    corner_error_mm = np.abs(np.array([frame.steps for frame in frames]) - first.steps).max() * max(first.shape)
    if corner_error_mm > POSITION_TOLERANCE_MM or any(frame.shape != first.shape for frame in frames):
        raise InputError("Its slices differ in size, pixel spacing or angle, so they are not one volume.")
    if len(frames) == 1:
        raise InputError("It is a single slice, not a volume. Upload the whole series.")
    depths = np.array([frame.origin @ normal for frame in frames])
    positions = 1 + np.count_nonzero(np.diff(np.sort(depths)) >= MIN_SPACING_MM)
    if positions < len(frames):
        raise InputError(
            f"It is a time series, or has several echoes or image types: {len(frames)} images at {positions} "
            "positions. Upload one volume of it."
        )
    return np.argsort(depths)
