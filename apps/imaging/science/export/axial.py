"""Hounsfield units resampled onto the grid of a CT scanner."""

import itertools

import numpy as np
import SimpleITK as sitk

from apps.imaging.science.formats.limits import check_shape
from apps.imaging.science.formats.values import AIR_HU
from apps.imaging.science.positions import room_axes
from apps.imaging.science.volume import Volume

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


def resample(hu: Volume, index_to_lps: np.ndarray, shape: np.ndarray) -> np.ndarray:
    """Trilinear, with air outside the volume. The result is indexed [k, j, i]."""
    check_shape(shape.tolist())
    to_source = np.linalg.solve(hu.index_to_lps, index_to_lps)
    source = hu.voxels.T
    if not source.flags.c_contiguous:
        source, to_source = hu.voxels, to_source[[2, 1, 0, 3]]
    image = sitk.GetImageFromArray(source.astype(np.float32, copy=False))
    transform = sitk.AffineTransform(to_source[:3, :3].ravel().tolist(), to_source[:3, 3].tolist())
    return sitk.GetArrayFromImage(sitk.Resample(image, shape.tolist(), transform, defaultPixelValue=AIR_HU))
