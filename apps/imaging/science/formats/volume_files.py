"""Files that hold a whole volume and say little about it."""

import numpy as np

from apps.core.errors import InputError
from apps.imaging.science.formats.mha import is_mha, read_mha
from apps.imaging.science.formats.naming import modalities_in, stem, weighting_in
from apps.imaging.science.formats.nifti import is_nifti, read_nifti
from apps.imaging.science.formats.results import Image, parsing
from apps.imaging.science.formats.stacking import stack_slices
from apps.imaging.science.formats.values import background, clean_values

_MAX_LABELS = 16


def is_volume_file(content: bytes) -> bool:
    with parsing("compressed"):
        return is_nifti(content) or is_mha(content)


def read_volume_file(path: str, content: bytes) -> Image:
    with parsing("volume"):
        stored = read_nifti(content) if is_nifti(content) else read_mha(content)
        name = stem(path)
        modality = _modality(name, stored.voxels)
        notes = clean_values(stored.voxels, modality)
        *steps, slice_step, origin = stored.index_to_lps[:3].T
        origins = origin + np.outer(np.arange(stored.voxels.shape[2]), slice_step)
        thickness = float(np.linalg.norm(slice_step))
        volume, changes = stack_slices(stored.voxels.T, np.array(steps), origins, thickness, background(modality))
        if len(origins) == 1 and volume.index_to_lps[:3, 2] @ slice_step < 0:
            volume.index_to_lps[:3, 2] *= -1
    header = {"weighting": weighting_in(name) if modality == "MR" else "", "distortion_corrected": None}
    return Image(volume, modality, name, [path], notes + changes, header)


def _modality(name: str, voxels: np.ndarray) -> str:
    named = modalities_in(name)
    values = voxels.ravel(order="K")[:: voxels.size // 100_003 + 1]
    if "OT" in named:
        return "OT"
    # Only Hounsfield units put much of an image far below zero.
    if np.mean(values < -800) > 0.05 or (named == {"CT"} and np.nanmin(voxels) < -200):
        return "CT"
    if named == {"MR"}:
        return "MR"
    if named == {"CT"}:
        raise InputError("It is named as a CT, but has no air near -1000: its values are not Hounsfield units.")
    return "MR" if len(np.unique(values)) > _MAX_LABELS else "OT"
