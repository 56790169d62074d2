"""What one sitting at one instrument says about a person."""

from dataclasses import dataclass

import numpy as np

from apps.triage.science.uncertainty import Errors


@dataclass(frozen=True, slots=True)
class MouthConditions:
    """What a physicist knows of living mouths beyond the extracted teeth. None is not yet known."""

    uncertainty_gy: float | None = None
    background_gy: float | None = None


@dataclass(frozen=True, slots=True)
class Readings:
    """A dose for each scan, corrected for volume and background. Noise may make one negative."""

    doses_gy: np.ndarray
    errors: Errors


@dataclass(frozen=True, slots=True)
class VisitEstimate:
    readings: Readings
    physical: Readings
    """The physical fit of the scans that its own screen accepts: `readings` itself, unless another method is used."""
    native: float
    """The native signal of those scans, as a share of what a seated tooth of this volume gives."""
    max_dose_gy: float
    notes: tuple[str, ...] = ()
    doubts: tuple[str, ...] = ()

    @property
    def scans(self) -> int:
        return len(self.readings.doses_gy)

    @property
    def dose_gy(self) -> float:
        return max(float(self.readings.doses_gy.mean()), 0.0)
