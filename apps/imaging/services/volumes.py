"""Volumes into and out of the database."""

from functools import lru_cache

import numpy as np

from apps.imaging.science.volume import Volume
from apps.uploads.arrays import read_arrays, store_arrays
from apps.uploads.models import Blob


def store(volume: Volume, *, rounded: bool = False) -> Blob:
    """In 16 bits where that loses nothing."""
    voxels = volume.voxels.round() if rounded else volume.voxels
    with np.errstate(invalid="ignore"):
        narrow = voxels.astype(np.int16)
    kept = narrow if np.array_equal(narrow, voxels) else voxels.astype(np.float32)
    return store_arrays({"voxels": kept, "index_to_lps": volume.index_to_lps})


def load_narrow(blob: Blob) -> Volume:
    return Volume(**read_arrays(blob))


def load(blob: Blob) -> Volume:
    volume = load_narrow(blob)
    return Volume(volume.voxels.astype(np.float32, copy=False), volume.index_to_lps)


@lru_cache(maxsize=8)
def for_viewing(blob_id: int) -> Volume:
    """Kept in memory, since a viewer asks for many slices of few volumes. A blob never changes."""
    return load_narrow(Blob.objects.get(pk=blob_id))
