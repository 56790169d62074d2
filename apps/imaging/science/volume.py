"""Images placed in the patient."""

from dataclasses import dataclass

import numpy as np

AIR_HU = -1000.0


@dataclass(frozen=True, slots=True)
class Volume:
    voxels: np.ndarray
    """Finite, rescaled values, indexed [i, j, k]. A single slice has one axis of length 1."""
    index_to_lps: np.ndarray
    """4 x 4, from (i, j, k, 1) to millimetres toward the patient's left, posterior and superior."""

    @property
    def spacing_mm(self) -> np.ndarray:
        return np.linalg.norm(self.index_to_lps[:3, :3], axis=0)


@dataclass(frozen=True, slots=True)
class Pair:
    """Images of one head, each on its own grid. A patient may have several pairs."""

    patient: str
    t1: Volume
    ct: Volume
    t2: Volume | None = None
    mask: Volume | None = None
    """Where errors are scored. It is never an input to a prediction."""
