"""What an image does to a beam: electron density, and the water-equivalent depth of a target."""

import itertools
import re
from collections.abc import Sequence

import cv2
import numpy as np
from numpy.typing import ArrayLike
from scipy import ndimage

from apps.core.errors import InputError
from apps.core.tables import Table, read_numbers
from apps.imaging.science.positions import room_axes
from apps.imaging.science.volume import Volume

Curve = Sequence[Sequence[float]]

DEFAULT_CURVE: list[tuple[float, float]] = [(-1000.0, 0.0), (0.0, 1.0), (50.0, 1.05), (100.0, 1.051), (3000.0, 2.538)]
"""Hounsfield units, and electron density relative to water."""

_MAX_POINTS = 200
_MAX_DENSITY = 25
_OTHER_QUANTITIES = {
    "mass density": r"mass|physical|g ?/ ?(c[mc]|ml)|kg/m",
    "stopping power": r"stopping|\b(spr|rsp)\b",
}
_SKIN_HU = -500
_THINNEST_TISSUE_MM = 5
_WIDEST_ORIFICE_MM = 10
_SAMPLES_PER_PIXEL = 3
_MAX_PLANE_PIXELS = 1024


def check_curve(points: Curve) -> list[tuple[float, float]]:
    """The points in order of HU, if they can be a calibration."""
    try:
        curve = sorted({(float(hu), float(density)) for hu, density in points})
    except (TypeError, ValueError, OverflowError):
        raise InputError("Each point of the curve is two numbers: HU and relative electron density.") from None
    if not 2 <= len(curve) <= _MAX_POINTS:
        raise InputError(f"A curve has 2 to {_MAX_POINTS} points.")
    for hu, density in curve:
        if not (abs(hu) < 1e5 and 0 <= density <= _MAX_DENSITY):
            raise InputError(f"{hu:g} HU, {density:g}: give HU, then a density of 0 to {_MAX_DENSITY} times water's.")
    for (hu, density), (next_hu, next_density) in itertools.pairwise(curve):
        if next_hu == hu:
            raise InputError(f"The curve gives two densities for {hu:g} HU.")
        if next_density < density:
            raise InputError(f"The density falls between {hu:g} and {next_hu:g} HU. It must rise or stay level.")
    air, water = relative_electron_density(np.array([-1000, 0]), curve)
    if air > 0.1 or abs(water - 1) > 0.1 or curve[-1][0] <= 0:
        raise InputError(
            f"The curve gives {air:.2f} for air (-1000 HU) and {water:.2f} for water (0 HU). "
            "It must run from air to beyond water, with densities near 0 and 1."
        )
    return curve


def read_curve(content: bytes) -> list[tuple[float, float]]:
    table = read_numbers(content)
    if unread := table.problems + table.passed_over:
        raise InputError(unread[0])
    return check_curve(np.column_stack([table.numbers(column) for column in _curve_columns(table)]).tolist())


def _curve_columns(table: Table) -> tuple[int, int]:
    def named(pattern: str) -> list[int]:
        return [column for column, name in enumerate(table.header) if re.search(pattern, name, re.IGNORECASE)]

    hu = named(r"(?<![a-z])hu(?![a-z])|hounsfield|ct.?(number|value|#)")
    density = named(r"electron|(?<![a-z])r?ed(?![a-z])")
    if len(hu) == len(density) == 1 and hu != density:
        return hu[0], density[0]
    for other, pattern in _OTHER_QUANTITIES.items():
        if named(pattern):
            raise InputError(f"This table gives {other}. The curve needs electron density relative to water.")
    filled = sorted({column for row in table.rows for column, cell in enumerate(row) if re.match(r"\W*\d", cell)})
    if len(filled) != 2:
        raise InputError('Give two columns of numbers, or name them "HU" and "relative electron density".')
    first, second = filled
    return (second, first) if table.numbers(second).min() < 0 <= table.numbers(first).min() else (first, second)


def relative_electron_density(hu: np.ndarray, curve: Curve) -> np.ndarray:
    """Linear between the curve's points, and level beyond its ends."""
    return np.interp(hu, *np.transpose(curve)).astype(np.float32)


def water_equivalent_depths(
    hu: Volume, curve: Curve, target_lps: ArrayLike, angles_deg: ArrayLike, patient_position: str = "HFS"
) -> tuple[np.ndarray, np.ndarray]:
    """Millimetres from the skin to the target at each IEC 61217 gantry angle: with the densities, and in water."""
    right, down = room_axes(patient_position or "HFS")
    plane, target, pixel_mm = _axial_plane(hu, np.asarray(target_lps, float))
    body = _body(plane, target, pixel_mm)
    angles = np.radians(np.atleast_1d(angles_deg))
    toward_source = np.outer(np.sin(angles), right[:2]) - np.outer(np.cos(angles), down[:2])
    reach = np.linalg.norm(np.argwhere(body) - target, axis=1).max() + 3
    distances = np.arange(0, reach, 1 / _SAMPLES_PER_PIXEL, dtype=np.float32)
    x, y = (np.float32(target[axis]) + np.outer(toward_source[:, axis].astype("f4"), distances) for axis in (0, 1))

    def along_rays(values: np.ndarray) -> np.ndarray:
        return cv2.remap(np.where(body, values, 0).astype(np.float32), y, x, cv2.INTER_LINEAR)

    # The skin is where a pixel's share of tissue last falls through one half.
    inside = along_rays(np.where(ndimage.binary_erosion(body, iterations=3), 1, np.clip(plane / 1000 + 1, 0, 1)))
    rays = np.arange(len(angles))
    last = np.minimum(len(distances) - 1 - (inside >= 0.5)[:, ::-1].argmax(axis=1), len(distances) - 2)
    before, after = inside[rays, last], inside[rays, last + 1]
    skin = np.where(before >= 0.5, last + (before - 0.5) / np.maximum(before - after, 1e-6), 0)
    step_mm = pixel_mm / _SAMPLES_PER_PIXEL
    equivalent = np.trapezoid(along_rays(relative_electron_density(plane, curve)), dx=step_mm, axis=1)
    return equivalent.astype(float), skin * step_mm


def _axial_plane(hu: Volume, target_lps: np.ndarray) -> tuple[np.ndarray, np.ndarray, float]:
    """HU in the plane of the gantry, indexed [left, posterior]; the target's place in it; and the pixel size."""
    to_index = np.linalg.inv(hu.index_to_lps)[:3]
    shape = np.array(hu.voxels.shape)
    if not (np.abs(to_index @ (*target_lps, 1) - (shape - 1) / 2) <= shape / 2).all():
        raise InputError("The target is outside the body: it is not in the image.")
    if np.abs(to_index[shape == 1, :2]).max(initial=0) > 1e-3:
        raise InputError("The gantry turns in the axial plane, and this image is a single slice in another.")
    corners = np.array(list(itertools.product(*((0, size - 1) for size in shape), [1]))) @ hu.index_to_lps[:2].T
    low, extent = corners.min(axis=0), np.ptp(corners, axis=0)
    pixel_mm = max(1 / np.linalg.norm(to_index[:, :2], axis=0).max(), extent.max() / _MAX_PLANE_PIXELS)
    pixels = np.indices(np.rint(extent / pixel_mm).astype(int) + 1)
    indices = np.tensordot(to_index[:, :2] * pixel_mm, pixels, 1) + (to_index @ (*low, target_lps[2], 1))[:, None, None]
    plane = ndimage.map_coordinates(hu.voxels, indices, np.float32, order=1, mode="nearest")
    for along, size in zip(indices, shape, strict=True):
        plane[np.abs(along - (size - 1) / 2) > size / 2] = -1000
    return plane, (target_lps[:2] - low) / pixel_mm, pixel_mm


def _body(plane: np.ndarray, target: np.ndarray, pixel_mm: float) -> np.ndarray:
    """The outline around the target and a pixel more. Thin shells, such as a mask, head rest or couch, fall away."""

    def disc(diameter_mm: float) -> np.ndarray:
        size = 2 * round(diameter_mm / pixel_mm / 2) + 1
        return cv2.getStructuringElement(cv2.MORPH_ELLIPSE, (size, size))

    solid = cv2.morphologyEx((plane > _SKIN_HU).astype(np.uint8), cv2.MORPH_OPEN, disc(_THINNEST_TISSUE_MM))
    outlines, _ = cv2.findContours(solid, cv2.RETR_LIST, cv2.CHAIN_APPROX_SIMPLE)
    pixel = tuple(np.clip(np.rint(target).astype(int), 0, np.array(plane.shape) - 1))
    # From the smallest up, so that a mask that encloses the head is not taken for it.
    for outline in sorted(outlines, key=cv2.contourArea):
        left, top, width, height = cv2.boundingRect(outline)
        is_hole = cv2.contourArea(outline, oriented=True) > 0
        if is_hole or not (top <= pixel[0] < top + height and left <= pixel[1] < left + width):
            continue
        filled = cv2.drawContours(np.zeros_like(solid), [outline], 0, (1,), cv2.FILLED)
        closed = cv2.morphologyEx(filled, cv2.MORPH_CLOSE, disc(_WIDEST_ORIFICE_MM))
        if closed[pixel] or ndimage.binary_fill_holes(closed)[pixel]:
            return cv2.dilate(filled, np.ones((3, 3), np.uint8)) > 0
    raise InputError("The target is outside the body. Choose a point under the skin.")
