"""Voxel grids in the patient, and moving an image from one to another."""

from dataclasses import dataclass
from itertools import product
from typing import Self

import numpy as np
import SimpleITK as sitk
from scipy.optimize import linear_sum_assignment

from apps.imaging.science.volume import Volume


@dataclass(frozen=True, slots=True)
class Grid:
    shape: tuple[int, ...]
    index_to_lps: np.ndarray

    @classmethod
    def of(cls, volume: Volume) -> Self:
        return cls(volume.voxels.shape, volume.index_to_lps)

    def matches(self, other: "Grid") -> bool:
        return self.shape == other.shape and np.allclose(self.index_to_lps, other.index_to_lps, atol=1e-3)

    def coarsened(self, spacing_mm: float) -> "Grid":
        """The same box in fewer voxels. A single slice keeps its place."""
        lengths = np.array(self.shape)
        extent_mm = lengths * np.linalg.norm(self.index_to_lps[:3, :3], axis=0)
        shape = np.where(lengths > 1, np.maximum(np.ceil(extent_mm / spacing_mm - 1e-6), 2), 1)
        step = lengths / shape
        return self._part((step - 1) / 2, shape, step)

    def around(self, region: Volume, margin_mm: float) -> "Grid":
        """The part of this grid that holds the region's true voxels and a margin."""
        spans = [np.flatnonzero(region.voxels.any(axis=others))[[0, -1]] for others in ((1, 2), (0, 2), (0, 1))]
        corners = _corners(spans, np.linalg.inv(self.index_to_lps) @ region.index_to_lps)
        margin = margin_mm / np.linalg.norm(self.index_to_lps[:3, :3], axis=0)
        first = np.maximum(np.floor(corners.min(axis=0) - margin), 0)
        last = np.minimum(np.ceil(corners.max(axis=0) + margin), np.array(self.shape) - 1)
        return self._part(first, last - first + 1, np.ones(3))

    def _part(self, first: np.ndarray, shape: np.ndarray, step: np.ndarray) -> "Grid":
        to_own = np.diag([*step, 1.0])
        to_own[:3, 3] = first
        return Grid(tuple(int(length) for length in shape), self.index_to_lps @ to_own)


def aligned_grid(grid: Grid, spacing_mm: float) -> Grid:
    """A grid of cubes over the same box, its axes running left, posterior and superior.

    An oblique single slice has no data off its plane, so it keeps its tilt.
    """
    frame = np.eye(4)
    flat = np.zeros(3, bool)
    if 1 in grid.shape:
        axes = grid.index_to_lps[:3, :3] / np.linalg.norm(grid.index_to_lps[:3, :3], axis=0)
        _, nearest = linear_sum_assignment(-np.abs(axes))
        frame[:3, :3] = axes[:, nearest] * np.sign(np.diag(axes[:, nearest]))
        flat = np.array(grid.shape)[nearest] == 1
    frame[:3, :3] *= spacing_mm
    edges = [np.array([-0.5, length - 0.5]) for length in grid.shape]
    corners = _corners(edges, np.linalg.inv(frame) @ grid.index_to_lps)
    low, high = corners.min(axis=0), corners.max(axis=0)
    shape = np.where(flat, 1, np.maximum(np.round(high - low), 1))
    return Grid((1, 1, 1), frame)._part((low + high - shape + 1) / 2, shape, np.ones(3))


def resample(volume: Volume, grid: Grid, *, fill: float) -> np.ndarray:
    """Linear interpolation, as float32, with `fill` wherever the volume has no data."""
    to_source = np.linalg.inv(volume.index_to_lps) @ grid.index_to_lps
    # SimpleITK counts axes in the opposite order to NumPy.
    transform = sitk.AffineTransform(to_source[2::-1, 2::-1].ravel().tolist(), to_source[2::-1, 3].tolist())
    source = sitk.GetImageFromArray(np.ascontiguousarray(volume.voxels, dtype=np.float32))
    moved = sitk.Resample(
        source,
        size=[int(length) for length in grid.shape[::-1]],  # type: ignore[arg-type]
        transform=transform,
        interpolator=sitk.sitkLinear,
        defaultPixelValue=float(fill),
    )
    return sitk.GetArrayFromImage(moved)


def _corners(spans: list[np.ndarray], transform: np.ndarray) -> np.ndarray:
    return np.array(list(product(*spans))) @ transform[:3, :3].T + transform[:3, 3]
