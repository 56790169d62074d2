"""From an MR as scanned to what every method sees: one grid, one brightness, one outline."""

from dataclasses import dataclass

import numpy as np
from scipy import ndimage

from apps.core.errors import InputError
from apps.imaging.science.grids import Grid, aligned_grid, resample
from apps.imaging.science.outline import head_outline
from apps.imaging.science.volume import AIR_HU, Volume

WORKING_MM = 1.0
SURVEY_MM = 2.0
MARGIN_MM = 8.0
SHADING_MM = 4.0
SHADING_SIGMA_MM = 28.0
BRAIN_DEPTH_MM = 18.0
BRIGHTEST = 5.0
LARGEST_WORKING_GRID = 48_000_000


@dataclass(frozen=True, slots=True)
class Prepared:
    channels: np.ndarray
    """float32 [channel, i, j, k] at 1 mm: T1, then any T2. Brain is near 1 and air near 0."""
    outline: np.ndarray
    """bool [i, j, k]: the head with its cavities, from the MR alone."""
    index_to_lps: np.ndarray
    """The axes run left, posterior and superior; an oblique single slice keeps its tilt."""

    @property
    def grid(self) -> Grid:
        return Grid(self.outline.shape, self.index_to_lps)

    def on_grid(self, values: np.ndarray | float, grid: Grid, *, outside: float) -> np.ndarray:
        inside_only = np.where(self.outline, values, np.float32(outside))
        return resample(Volume(inside_only, self.index_to_lps), grid, fill=outside)


@dataclass(frozen=True, slots=True)
class Example:
    patient: str
    prepared: Prepared
    hu: np.ndarray
    """The CT on the working grid."""
    known: np.ndarray
    """bool: where the CT has data."""


def prepare(t1: Volume, t2: Volume | None = None) -> Prepared:
    """The T2 must already lie on the T1 in patient coordinates. The grid is cropped to the head."""
    if sum(length > 1 for length in t1.voxels.shape) < 2:
        raise InputError("The MR is a single line of voxels, not an image.")
    whole = aligned_grid(Grid.of(t1), WORKING_MM)
    if np.prod(whole.shape, dtype=float) > 8 * LARGEST_WORKING_GRID:
        raise InputError("The MR covers far more than a head. Check its voxel size.")
    survey = whole.coarsened(SURVEY_MM)
    rough = head_outline(resample(t1, survey, fill=0), SURVEY_MM)
    if not rough.any():
        raise InputError("No anatomy was found in the MR: it is blank or only noise.")
    grid = whole.around(Volume(rough, survey.index_to_lps), MARGIN_MM)
    if np.prod(grid.shape) > LARGEST_WORKING_GRID:
        raise InputError("The MR covers far more than a head. Crop it to the head.")
    head = Volume(rough.astype(np.float32), survey.index_to_lps)
    channels = [_normalised(image, head, grid) for image in (t1, t2) if image is not None]
    return Prepared(np.stack(channels), resample(head, grid, fill=0) > 0.25, grid.index_to_lps)


def example_of(patient: str, prepared: Prepared, ct: Volume) -> Example:
    """The CT must already lie on the MR in patient coordinates."""
    return Example(patient, prepared, *ct_on_grid(ct, prepared.grid))


def ct_on_grid(ct: Volume, grid: Grid) -> tuple[np.ndarray, np.ndarray]:
    """HU, and where they were measured. The rest is air."""
    hu = resample(ct, grid, fill=np.nan)
    # Scanners pad the corners outside their field of view with values far below air.
    known = hu > -1100
    return np.where(known, hu, np.float32(AIR_HU)), known


def _normalised(image: Volume, head: Volume, grid: Grid) -> np.ndarray:
    coarse = grid.coarsened(SHADING_MM)
    level = _brain_level(resample(image, coarse, fill=0), resample(head, coarse, fill=0) > 0.5)
    shading = resample(Volume(level, coarse.index_to_lps), grid, fill=float(level.mean()))
    return np.clip(resample(image, grid, fill=0) / shading, 0, BRIGHTEST)


def _brain_level(image: np.ndarray, head: np.ndarray) -> np.ndarray:
    """How bright brain would be at each place: the bias field and the scanner's scale in one.

    Only deep tissue near the local level counts, so neither fat, bone and fluid nor the share of
    them in the field of view moves it.
    """
    lit = head & (image > 0)
    if not lit.any():
        raise InputError("An MR series is blank where the head is. Do T1 and T2 overlap?")
    depth = ndimage.distance_transform_edt(head, sampling=SHADING_MM)
    deep = lit & (depth >= min(BRAIN_DEPTH_MM, depth[lit].max() / 2))
    typical = float(np.percentile(image[deep], 60, method="nearest"))
    log_image = np.log(np.maximum(image / typical, 1e-3))
    log_level = np.zeros_like(log_image)
    sigma = [SHADING_SIGMA_MM / SHADING_MM if length > 1 else 0 for length in image.shape]
    for _ in range(4):
        weight = deep * np.exp(-0.5 * ((log_image - log_level) / 0.25) ** 2)
        support = ndimage.gaussian_filter(weight, sigma, mode="constant")
        total = ndimage.gaussian_filter(weight * log_image, sigma, mode="constant")
        log_level = total / (support + 0.01 * support.max())
    return (typical * np.exp(log_level)).astype(np.float32)
