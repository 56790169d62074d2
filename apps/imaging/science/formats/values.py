"""Voxel values made fit to compute with."""

import numpy as np

from apps.core.errors import InputError
from apps.imaging.science.volume import AIR_HU

_LOWEST_HU = -1024


def background(modality: str) -> float:
    return AIR_HU if modality == "CT" else 0.0


def clean_values(voxels: np.ndarray, modality: str) -> list[str]:
    """Replaces, in place, what stands for "not measured", and says so."""
    notes = []
    missing = ~np.isfinite(voxels)
    if missing.all():
        raise InputError("It holds no finite value.")
    if missing.any():
        voxels[missing] = background(modality)
        notes.append(f"{missing.sum():,} voxels held no number, and were set to {background(modality):g}.")
    if modality == "CT" and voxels.min() < _LOWEST_HU:
        voxels[voxels < _LOWEST_HU] = AIR_HU
        notes.append("Padding outside the field of view was set to air.")
    return notes
