"""Cuts a head into planar sections, so that one model serves single slices and whole volumes."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from apps.imaging.science.preparation import WORKING_MM

CENTRE_BELOW_VERTEX_MM = 85.0


@dataclass(frozen=True, slots=True)
class Section:
    axis: int
    position: int
    centre: np.ndarray
    """Of the head, as a voxel index."""
    chosen: np.ndarray
    """bool, in the plane: the voxels that this section answers for."""

    def of(self, array: np.ndarray) -> np.ndarray:
        """A view of the plane, in an array whose last three axes are the working grid."""
        return np.moveaxis(array, self.axis - 3, 0)[self.position]


def cut(outline: np.ndarray, axes: Sequence[int] = (0, 1, 2)) -> list[Section]:
    """Gives each voxel of the outline to the plane through it that passes nearest the centre of the head.

    That plane meets the skull most squarely, so the vertex looks like the wall of a central slice.
    """
    if not outline.any():
        return []
    if 1 in outline.shape:
        axes = [outline.shape.index(1)]
    centre = _centre(outline)
    distances = np.ix_(*(np.abs(np.arange(size) - at) for size, at in zip(outline.shape, centre, strict=True)))
    sections, remaining = [], outline.copy()
    for axis in axes:
        owned = remaining.copy()
        for other in axes:
            owned &= distances[axis] <= distances[other]
        remaining &= ~owned
        planes = enumerate(np.moveaxis(owned, axis, 0))
        sections += [Section(axis, position, centre, chosen) for position, chosen in planes if chosen.any()]
    return sections


def _centre(outline: np.ndarray) -> np.ndarray:
    """The centroid without the neck, of which scans hold more or less."""
    top = np.flatnonzero(outline.any(axis=(0, 1)))[-1]
    first = max(0, top - round(2 * CENTRE_BELOW_VERTEX_MM / WORKING_MM))
    counts = [outline[:, :, first:].sum(axis=others) for others in ((1, 2), (0, 2), (0, 1))]
    return np.array([np.average(np.arange(len(count)), weights=count) for count in counts]) + np.array([0, 0, first])
