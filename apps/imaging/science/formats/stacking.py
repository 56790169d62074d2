"""Parallel slices made into a volume on an even, orthogonal grid."""

import numpy as np
from scipy import ndimage

from apps.core.errors import InputError
from apps.imaging.science.formats.limits import MAX_EXTENT_MM, MIN_SPACING_MM, check_shape
from apps.imaging.science.volume import Volume

POSITION_TOLERANCE_MM = 0.05
_MAX_GAP_MM = 12


def stack_slices(
    slices: np.ndarray, steps: np.ndarray, origins: np.ndarray, thickness_mm: float, background: float
) -> tuple[Volume, list[str]]:
    """`slices` is [k, j, i], in order of position; `steps` holds the LPS step of i and of j, a row each."""
    spacing = np.linalg.norm(steps, axis=1)
    normal = slice_normal(steps)
    if not np.isfinite(origins).all() or np.abs(origins).max() > 10 * MAX_EXTENT_MM:
        raise InputError("Its position in the patient is not a plausible number.")
    if (origins[-1] - origins[0]) @ normal < 0:
        normal = -normal
    depths = (origins - origins[0]) @ normal
    gaps = np.diff(depths) if len(depths) > 1 else np.array([thickness_mm])
    extent = max(*spacing * slices.shape[:0:-1], gaps.sum())
    if not (min(*spacing, gaps.min()) >= MIN_SPACING_MM and extent <= MAX_EXTENT_MM):
        raise InputError(f"Voxels must measure {MIN_SPACING_MM} mm or more, and the image {MAX_EXTENT_MM} mm or less.")

    step, notes = _even_step(depths, gaps)
    shifts = (origins - origins[0]) @ steps.T / spacing**2
    corner = np.zeros(2)
    if np.abs(shifts * spacing).max() > POSITION_TOLERANCE_MM:
        tilt = np.degrees(np.arctan2(np.linalg.norm(shifts[-1] * spacing), depths[-1]))
        notes.append(f"The slices were tilted by {tilt:.1f} degrees, and were resampled onto an orthogonal grid.")
        corner = np.floor(shifts.min(axis=0) + 1e-6)
        slices = _aligned(slices, (shifts - corner)[:, ::-1], background)
    count = int(depths[-1] / step + 0.01) + 1
    if count != len(depths) or np.abs(depths - step * np.arange(count)).max() > POSITION_TOLERANCE_MM:
        check_shape((count, *slices.shape[1:]))
        slices = _interpolated(slices, np.interp(step * np.arange(count), depths, np.arange(len(depths))))

    index_to_lps = np.eye(4)
    index_to_lps[:3] = np.column_stack([*steps, normal * step, origins[0] + corner @ steps])
    return Volume(slices.T, index_to_lps), notes


def slice_normal(steps: np.ndarray) -> np.ndarray:
    directions = steps / np.linalg.norm(steps, axis=1, keepdims=True)
    if not abs(directions[0] @ directions[1]) < 2e-3:
        raise InputError("Its orientation is not valid: rows and columns must be at right angles.")
    normal = np.cross(*directions)
    return normal / np.linalg.norm(normal)


def _even_step(depths: np.ndarray, gaps: np.ndarray) -> tuple[float, list[str]]:
    if len(depths) == 1:
        return float(gaps[0]), []
    multiples = np.maximum(np.rint(gaps / np.quantile(gaps, 0.5, method="lower")), 1)
    step = depths[-1] / multiples.sum()
    regular = np.abs(depths[1:] - step * np.cumsum(multiples)).max() <= POSITION_TOLERANCE_MM
    if regular and multiples.max() == 1:
        return step, []
    # A run of equally wide gaps is a change of thickness. A lone wide one is a hole.
    neighbours = np.maximum(np.r_[0, gaps[:-1]], np.r_[gaps[1:], 0])
    holes = (gaps > 1.5 * neighbours) & (np.abs(gaps / step - multiples).max() < 0.15)
    too_wide = np.where(holes, gaps > 2.5 * neighbours, gaps > _MAX_GAP_MM)
    if too_wide.any() or holes.sum() > max(1, len(gaps) // 20):
        raise InputError(f"Several slices are missing (gaps of up to {gaps.max():.1f} mm). Upload the whole series.")
    notes = [
        f"A slice was missing after slice {index + 1} of {len(depths)}, and was filled in from its neighbours."
        for index in np.flatnonzero(holes)
    ]
    if not regular or (multiples[~holes] > 1).any():
        step = depths[-1] / np.ceil(depths[-1] / np.quantile(gaps, 0.1) - 0.01)
        notes.append(f"Uneven gaps of {gaps.min():.1f} to {gaps.max():.1f} mm were resampled to {step:.2f} mm.")
    return step, notes


def _aligned(slices: np.ndarray, shifts: np.ndarray, background: float) -> np.ndarray:
    """Each slice moved within its plane, onto a grid that holds them all."""
    shape = [len(slices), *(np.ceil(shifts.max(axis=0) - 1e-6).astype(int) + slices.shape[1:]).tolist()]
    check_shape(shape)
    aligned = np.empty(shape, np.float32)
    for plane, shift, output in zip(slices, shifts, aligned, strict=True):
        ndimage.affine_transform(
            plane, np.eye(2), -shift, output=output, order=1, mode="grid-constant", cval=background
        )
    return aligned


def _interpolated(slices: np.ndarray, positions: np.ndarray) -> np.ndarray:
    even = np.empty((len(positions), *slices.shape[1:]), np.float32)
    for output, position in zip(even, np.round(positions, 3), strict=True):
        below, weight = int(position), np.float32(position % 1)
        output[:] = (1 - weight) * slices[below] + weight * slices[below + 1] if weight else slices[below]
    return even
