"""Hounsfield units resampled onto the grid of a CT scanner."""

import itertools

import numpy as np

from apps.imaging.science.formats.limits import check_shape
from apps.imaging.science.grids import Grid, resample
from apps.imaging.science.positions import room_axes
from apps.imaging.science.volume import AIR_HU, Volume

_MAX_MATRIX = 1024


def axial_grid(hu: Volume, patient_position: str) -> tuple[np.ndarray, np.ndarray]:
    """The index-to-LPS matrix and shape of a square axial grid that holds the volume, on its voxels if they fit."""
    right, down = room_axes(patient_position)
    axes = np.array([right, down, (0, 0, 1)])
    to_room = axes @ hu.index_to_lps[:3]
    corners = np.array(list(itertools.product(*((0, size - 1) for size in hu.voxels.shape), [1]))) @ to_room.T
    extent = np.ptp(corners, axis=0)
    spacing = hu.spacing_mm[np.abs(to_room[:, :3] / hu.spacing_mm).argmax(axis=1)]
    spacing[:2] = max(spacing[:2].min(), extent[:2].max() / (_MAX_MATRIX - 1))
    spacing = np.round(spacing, 6)
    needed = np.ceil(extent / spacing - 1e-3).astype(int) + 1
    shape = np.array([needed[:2].max(), needed[:2].max(), needed[2]])
    index_to_lps = np.eye(4)
    index_to_lps[:3, :3] = axes.T * spacing
    index_to_lps[:3, 3] = np.round(axes.T @ (corners.min(axis=0) - (shape - needed) // 2 * spacing), 4)
    return index_to_lps, shape


def axial_slices(hu: Volume, index_to_lps: np.ndarray, shape: np.ndarray) -> np.ndarray:
    """Indexed [k, j, i], with air outside the volume."""
    check_shape(shape.tolist())
    return resample(hu, Grid(tuple(shape[::-1]), index_to_lps[:, [2, 1, 0, 3]]), fill=AIR_HU)
