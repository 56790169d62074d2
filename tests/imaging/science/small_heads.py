"""Phantom heads and slices of them, small enough to train on in a test."""

from dataclasses import replace
from functools import cache

import numpy as np

from apps.imaging.science.phantom import make_head
from apps.imaging.science.volume import Pair, Volume


class Shelf:
    """Checkpoints in memory."""

    def __init__(self):
        self.arrays = None

    def load(self):
        return self.arrays

    def save(self, arrays):
        self.arrays = {name: values.copy() for name, values in arrays.items()}


def ignore(share, text):
    pass


@cache
def head(seed, misregistered=False):
    return make_head(seed, spacing_mm=3.0, misregistered=misregistered)


def central_slice(volume, axis):
    index = volume.voxels.shape[axis] * 3 // 5 if axis == 2 else volume.voxels.shape[axis] // 2
    placement = volume.index_to_lps.copy()
    placement[:, 3] += index * placement[:, axis]
    return Volume(np.take(volume.voxels, [index], axis), placement)


def sliced(pair, axis):
    return Pair(pair.patient, *(central_slice(volume, axis) for volume in (pair.t1, pair.ct, pair.t2, pair.mask)))


def reordered(volume):
    """The same image in the same place, stored with its axes swapped and one of them reversed."""
    placement = volume.index_to_lps[:, [2, 0, 1, 3]]
    voxels = volume.voxels.transpose(2, 0, 1)
    placement[:, 3] += (voxels.shape[1] - 1) * placement[:, 1]
    placement[:, 1] *= -1
    return Volume(voxels[:, ::-1], placement)


def misplaced(pair):
    placement = pair.ct.index_to_lps.copy()
    placement[:3, 3] += 500
    return replace(pair, ct=Volume(pair.ct.voxels, placement))
