"""The correction for how much tooth lies in the aperture."""

import math
from dataclasses import dataclass

POSSIBLE_MM3 = (5.0, 5000.0)
PLAUSIBLE_RATIOS = (0.4, 1.8)
MISSING = "tooth volume missing: the interval is wider"
UNCALIBRATED = "calibrated without tooth volumes: the interval is wider"
LARGE = "tooth larger than any calibrated: the interval is wider"


@dataclass(frozen=True, slots=True)
class Correction:
    factor: float = 1.0
    share: float = 0.0
    """Added relative uncertainty."""
    notes: tuple[str, ...] = ()
    doubts: tuple[str, ...] = ()


@dataclass(frozen=True)
class Volumes:
    """The calibration's teeth. The reference is NaN if their volumes were not known."""

    reference_mm3: float
    largest_mm3: float
    spread: float

    def correction(self, volume_mm3: float | None) -> Correction:
        if math.isnan(self.reference_mm3):
            return Correction(notes=(UNCALIBRATED,))
        if volume_mm3 is None:
            return Correction(share=self.spread, notes=(MISSING,))
        if not PLAUSIBLE_RATIOS[0] <= volume_mm3 / self.reference_mm3 <= PLAUSIBLE_RATIOS[1]:
            doubt = (
                f"tooth volume {volume_mm3:g} mm³ is implausible (about {self.reference_mm3:.0f} is usual): check it"
            )
            return Correction(share=self.spread, doubts=(doubt,))
        factor = self.reference_mm3 / volume_mm3
        if volume_mm3 > self.largest_mm3:
            return Correction(factor, math.log(volume_mm3 / self.largest_mm3), notes=(LARGE,))
        return Correction(factor)
