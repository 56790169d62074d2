"""Rigid registration by normalised mutual information."""

import numpy as np
from scipy import ndimage, optimize
from scipy.spatial.transform import Rotation

from apps.core.errors import InputError
from apps.imaging.science import grids
from apps.imaging.science.volume import Volume

HISTOGRAM_BINS = 24
HEAD_RADIUS_MM = 70.0
CROWN_DEPTH_MM = 70.0
NEGLIGIBLE_MOTION_MM = 0.75
LEAST_OVERLAP = 0.3
LEAST_SIMILARITY = 1.04
STARTING_PITCHES_DEGREES = (0, -20, 20)


def resample(volume: Volume, like: Volume, *, fill: float) -> Volume:
    """`volume` on the grid of `like`, where it lies. On its own grid it keeps its values exactly."""
    if volume.voxels.shape == like.voxels.shape and np.allclose(volume.index_to_lps, like.index_to_lps, atol=1e-5):
        return Volume(volume.voxels.astype(np.float32), like.index_to_lps)
    return Volume(grids.resample(volume, grids.Grid.of(like), fill=fill), like.index_to_lps)


def align(moving: Volume, fixed: Volume, *, fill: float) -> Volume:
    """`moving` on the grid of `fixed`, moved rigidly if the two do not already agree."""
    if 1 in moving.voxels.shape or 1 in fixed.voxels.shape:
        _require_shared_plane(moving, fixed)
        return resample(moving, fixed, fill=fill)
    return resample(Volume(moving.voxels, find_motion(moving, fixed) @ moving.index_to_lps), fixed, fill=fill)


def find_motion(moving: Volume, fixed: Volume) -> np.ndarray:
    """The 4 x 4 rigid motion that takes positions in `moving` to the same anatomy in `fixed`."""
    coarse_moving, coarse_fixed = _reduce(moving, 4.0), _reduce(fixed, 4.0)
    centre = _landmarks(coarse_fixed)[0]
    coarse = _Match(coarse_moving, coarse_fixed, centre, samples=4000)
    shifts = [np.zeros(3), *(_landmarks(coarse_moving) - _landmarks(coarse_fixed))]
    pitches = np.radians(STARTING_PITCHES_DEGREES) * HEAD_RADIUS_MM
    starts = sorted((np.array([*shift, pitch, 0, 0]) for shift in shifts for pitch in pitches), key=coarse.cost)
    rough = min((coarse.refine(start, step_mm=8, tolerance_mm=0.5) for start in starts[:3]), key=coarse.cost)
    fine = _Match(_reduce(moving, 1.5), _reduce(fixed, 1.5), centre, samples=20000)
    pose = fine.refine(min(rough, np.zeros(6), key=fine.cost), step_mm=1.5, tolerance_mm=0.08)
    if -fine.cost(pose) < LEAST_SIMILARITY:
        raise InputError("The two images could not be registered. Check that both show the same head.")
    return np.eye(4) if np.linalg.norm(pose) < NEGLIGIBLE_MOTION_MM else np.linalg.inv(fine.matrix(pose))


def _require_shared_plane(moving: Volume, fixed: Volume) -> None:
    """A slice says nothing of motion out of its plane, so it is taken as placed."""
    covered = resample(Volume(np.ones(moving.voxels.shape, np.float32), moving.index_to_lps), fixed, fill=0)
    if covered.voxels.mean() < LEAST_OVERLAP:
        raise InputError("A single slice cannot be registered, and these images do not lie in the same place.")


def _reduce(volume: Volume, spacing_mm: float) -> Volume:
    """A smoothed, coarser copy whose values are positions in the histogram."""
    steps = np.clip(np.round(spacing_mm / volume.spacing_mm - 0.01).astype(int), 1, np.array(volume.voxels.shape) // 2)
    # Scanners pad a CT with values far below air.
    voxels = np.maximum(volume.voxels, -1024, dtype=np.float32)
    for axis, step in enumerate(steps):
        smooth = ndimage.gaussian_filter1d(voxels, 0.5 * spacing_mm / volume.spacing_mm[axis], axis, truncate=2.5)
        voxels = smooth.take(np.arange(0, smooth.shape[axis], step), axis)
    low, high = np.percentile(voxels, [0.5, 99.8])
    if high <= low:
        raise InputError("A blank image cannot be registered.")
    levels = np.clip((voxels - low) / (high - low), 0, 1) * (HISTOGRAM_BINS - 1.001)
    return Volume(levels.astype(np.float32), volume.index_to_lps @ np.diag([*steps, 1]))


def _tissue(volume: Volume) -> np.ndarray:
    return volume.voxels > 0.6 * volume.voxels.mean()


def _landmarks(volume: Volume) -> np.ndarray:
    """The centre of the tissue, and that of its crown, which does not depend on how much neck was scanned."""
    points = np.argwhere(_tissue(volume)) @ volume.index_to_lps[:3, :3].T + volume.index_to_lps[:3, 3]
    crown = points[points[:, 2] > np.percentile(points[:, 2], 99.5) - CROWN_DEPTH_MM]
    return np.array([points.mean(axis=0), crown.mean(axis=0)])


class _Match:
    """A pose is a shift and a rotation vector, both in mm: the rotation as an arc at the radius of a head."""

    def __init__(self, moving: Volume, fixed: Volume, centre: np.ndarray, samples: int) -> None:
        self.moving, self.centre = moving, centre
        self.lps_to_moving = np.linalg.inv(moving.index_to_lps)
        self.last_index = np.array(moving.voxels.shape)[:, None] - 1
        random = np.random.default_rng(0)
        candidates = np.argwhere(ndimage.maximum_filter(_tissue(fixed), 5))
        # Points off the grid keep interpolation from favouring poses that line the two grids up.
        chosen = candidates[np.sort(random.integers(len(candidates), size=samples))]
        indices = (chosen + random.uniform(-0.5, 0.5, chosen.shape)).T
        self.fixed_bins = np.rint(ndimage.map_coordinates(fixed.voxels, indices, order=1, mode="nearest")).astype(int)
        self.points = fixed.index_to_lps @ np.vstack([indices, np.ones(samples)])

    def matrix(self, pose: np.ndarray) -> np.ndarray:
        matrix = np.eye(4)
        matrix[:3, :3] = Rotation.from_rotvec(pose[3:] / HEAD_RADIUS_MM).as_matrix()
        matrix[:3, 3] = self.centre + pose[:3] - matrix[:3, :3] @ self.centre
        return matrix

    def cost(self, pose: np.ndarray) -> float:
        indices = (self.lps_to_moving @ self.matrix(pose))[:3] @ self.points
        inside = ((indices >= 0) & (indices <= self.last_index)).all(axis=0)
        if inside.mean() < LEAST_OVERLAP:
            return 0.0
        levels = ndimage.map_coordinates(self.moving.voxels, indices.compress(inside, axis=1), order=1)
        lower = levels.astype(int)
        cells, upper_share = self.fixed_bins[inside] * HISTOGRAM_BINS + lower, levels - lower
        size = HISTOGRAM_BINS**2
        counts = np.bincount(cells, 1 - upper_share, size) + np.bincount(cells + 1, upper_share, size)
        joint = counts.reshape(HISTOGRAM_BINS, HISTOGRAM_BINS) / len(levels)
        return -(_entropy(joint.sum(axis=0)) + _entropy(joint.sum(axis=1))) / max(_entropy(joint), 1e-9)

    def refine(self, pose: np.ndarray, step_mm: float, tolerance_mm: float) -> np.ndarray:
        simplex = pose + step_mm * np.vstack([np.zeros(6), np.eye(6)])
        options = {"initial_simplex": simplex, "xatol": tolerance_mm, "fatol": np.inf, "maxfev": 500}
        return optimize.minimize(self.cost, pose, method="Nelder-Mead", options=options).x


def _entropy(shares: np.ndarray) -> float:
    present = shares[shares > 0]
    return float(-(present * np.log(present)).sum())
