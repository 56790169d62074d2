"""A real CT on the grid of its MR, as the truth that pseudo-CTs are scored against."""

from dataclasses import dataclass
from typing import Any, Self

import numpy as np

from apps.imaging.science.grids import Grid, resample
from apps.imaging.science.metrics import score
from apps.imaging.science.outline import body_in_ct
from apps.imaging.science.preparation import Prepared, ct_on_grid
from apps.imaging.science.registration import align, find_motion
from apps.imaging.science.volume import AIR_HU, Pair, Volume


@dataclass(frozen=True, slots=True)
class Truth:
    ct: Volume
    scored: np.ndarray
    """The pair's mask, or else the body in the CT. A pseudo-CT's own outline would hide the tissue that it missed."""

    @classmethod
    def of(cls, pair: Pair) -> Self:
        hu, known = ct_on_grid(align(pair.ct, pair.t1, fill=np.nan), Grid.of(pair.t1))
        body = body_in_ct(hu) if pair.mask is None else _mask_on_mr(pair, pair.mask)
        return cls(Volume(hu, pair.t1.index_to_lps), known & body)

    def score(self, hu: np.ndarray) -> dict[str, Any]:
        return score(hu, self.ct.voxels, self.scored)

    def score_water(self, prepared: Prepared) -> dict[str, Any]:
        """The baseline: water in the MR's outline, and air outside it."""
        return self.score(prepared.on_grid(0, Grid.of(self.ct), outside=AIR_HU))


def _mask_on_mr(pair: Pair, mask: Volume) -> np.ndarray:
    """A mask that shares the CT's grid and not the MR's was drawn on the CT, and moves with it."""
    placement, grid = mask.index_to_lps, Grid.of(mask)
    registered = 1 not in (*pair.ct.voxels.shape, *pair.t1.voxels.shape)
    if registered and grid.matches(Grid.of(pair.ct)) and not grid.matches(Grid.of(pair.t1)):
        placement = find_motion(pair.ct, pair.t1) @ placement
    return resample(Volume(mask.voxels > 0, placement), Grid.of(pair.t1), fill=0) >= 0.5
