"""Where the head is: in an MR for predicting, and in a CT for scoring."""

import numpy as np
from scipy import ndimage

BRIDGED_GAP_MM = 8.0
TISSUE_FRACTION = 0.15
SKIN_HU = -400


def head_outline(image: np.ndarray, spacing_mm: float) -> np.ndarray:
    """Errs on the large side: bone is as dark as air, and what is left out becomes air."""
    plane = np.squeeze(image)
    if plane.ndim < 2 or plane.max() <= max(plane.min(), 0):
        return np.zeros(image.shape, bool)
    smooth = ndimage.gaussian_filter(plane, 0.5)
    tissue = smooth > TISSUE_FRACTION * np.median(smooth[smooth >= smooth.mean()])
    reach = max(1, round(BRIDGED_GAP_MM / 2 / spacing_mm))
    solid = ndimage.binary_opening(tissue)
    near_solid = ndimage.binary_dilation(solid, iterations=3 * reach)
    grown = _large_parts(ndimage.binary_dilation(tissue & near_solid, iterations=reach))
    closed = ndimage.binary_erosion(grown, iterations=reach, border_value=1)
    # Unlike hole filling, this also takes in bone and sinuses that the edge of the image cuts open.
    enclosures = sum(_between(closed, axis).astype(np.uint8) for axis in range(plane.ndim))
    return np.reshape(ndimage.binary_dilation(enclosures >= plane.ndim - 1), image.shape)


def _large_parts(mask: np.ndarray) -> np.ndarray:
    labels, _ = ndimage.label(mask)
    sizes = np.bincount(labels.ravel())
    sizes[0] = 0
    return (sizes > 0.1 * sizes.max())[labels]


def _between(mask: np.ndarray, axis: int) -> np.ndarray:
    after = np.logical_or.accumulate(mask, axis)
    before = np.flip(np.logical_or.accumulate(np.flip(mask, axis), axis), axis)
    return after & before


def body_in_ct(hu: np.ndarray) -> np.ndarray:
    """The body with its closed cavities, without the thin shells of a mask or a head rest."""
    solid = ndimage.binary_opening(np.squeeze(hu) > SKIN_HU, iterations=2)
    return np.reshape(ndimage.binary_fill_holes(_large_parts(solid)), hu.shape)
