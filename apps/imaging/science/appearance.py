"""A few measures of how a prepared MR looks, comparable between single slices and volumes."""

import numpy as np
from scipy import ndimage

from apps.imaging.science.grids import Grid, resample
from apps.imaging.science.preparation import BRAIN_DEPTH_MM, WORKING_MM, Prepared
from apps.imaging.science.volume import Volume

SIDES = ("right", "left", "front", "back", "bottom", "top")
WHOLE_VOLUME, SAGITTAL = -1, 0
STRIDE = 2
CRANIUM_HEIGHT_MM = 130
LIT = 0.25
RAY_MM = np.arange(0, 36)


def plane(prepared: Prepared) -> int:
    """The axis across a single slice."""
    return prepared.outline.shape.index(1) if 1 in prepared.outline.shape else WHOLE_VOLUME


def extent_mm(prepared: Prepared) -> np.ndarray:
    return np.array([prepared.outline.any(axis=others).sum() for others in ((1, 2), (0, 2), (0, 1))]) * WORKING_MM


def contrast(prepared: Prepared) -> np.ndarray:
    """[channel, measure]: the spread of brightness in the brain and in the shell around it."""
    channels, depth = _cranium(prepared)
    deep = depth >= min(1.5 * BRAIN_DEPTH_MM, depth.max() / 2)
    shell = (depth > 0) & (depth <= max(BRAIN_DEPTH_MM, depth[depth > 0].min()))
    spreads = [
        np.r_[np.percentile(image[deep], [5, 15, 85, 93]), np.percentile(image[shell], [25, 75])] for image in channels
    ]
    # Scalp fat varies widely within one protocol.
    return np.array(spreads) * [1, 1, 1, 1, 1, 0.25]


def coherence(prepared: Prepared) -> float:
    """The correlation between voxels 4 mm apart, which is near 0 for noise."""
    image = prepared.channels[0]
    along = np.moveaxis(image - image.mean(), int(np.argmax(image.shape)), 0)
    return float(np.mean(along[4:] * along[:-4]) / max(along.var(), 1e-9)) if len(along) > 4 else 0.0


def skull_share(prepared: Prepared) -> float:
    """The share of rays from the skin inward that meet a bright layer, a dark one and then a bright one."""
    _, depth = _cranium(prepared)
    skin = np.argwhere(depth == STRIDE * WORKING_MM) * STRIDE
    if not len(skin):
        return 0.0
    skin = skin[:: len(skin) // 3000 + 1]
    inward = np.argwhere(depth > 0).mean(axis=0) * STRIDE - skin
    inward /= np.maximum(np.linalg.norm(inward, axis=1, keepdims=True), 1e-6)
    points = skin.T[..., None] + inward.T[..., None] * RAY_MM / WORKING_MM
    rays = ndimage.map_coordinates(prepared.channels[0], points, order=1, mode="nearest")
    outer, inner = np.maximum.accumulate(rays, axis=1), np.maximum.accumulate(rays[:, ::-1], axis=1)[:, ::-1]
    walls = np.minimum(outer, inner)
    return float(((walls > LIT) & (rays < 0.55 * walls)).any(axis=1).mean())


def cut_shares(prepared: Prepared, scanned: Grid) -> np.ndarray:
    """For each of SIDES, the tissue on that face of the scanned box, as a share of the head's silhouette."""
    tissue = Volume((prepared.outline & (prepared.channels[0] > LIT)).astype(np.float32), prepared.index_to_lps)
    box = scanned.coarsened(STRIDE * WORKING_MM)
    inside = resample(tissue, box, fill=0) > 0.5
    shares = np.zeros(len(SIDES))
    for axis in np.flatnonzero(np.array(box.shape) > 1).tolist():
        direction = box.index_to_lps[:3, axis]
        nearest = int(np.argmax(np.abs(direction)))
        faces = [inside.take(end, axis).sum() / max(inside.any(axis=axis).sum(), 1) for end in (0, -1)]
        shares[2 * nearest : 2 * nearest + 2] = faces if direction[nearest] > 0 else faces[::-1]
    return shares


def _cranium(prepared: Prepared) -> tuple[np.ndarray, np.ndarray]:
    """Thinned channels, and depth under the skin in mm, which is zero outside the head and in the neck."""
    outline = prepared.outline[::STRIDE, ::STRIDE, ::STRIDE]
    depth = ndimage.distance_transform_edt(outline, sampling=STRIDE * WORKING_MM)
    top = np.flatnonzero(outline.any(axis=(0, 1)))[-1]
    depth[:, :, : max(top - round(CRANIUM_HEIGHT_MM / STRIDE / WORKING_MM), 0)] = 0
    return prepared.channels[:, ::STRIDE, ::STRIDE, ::STRIDE], depth
