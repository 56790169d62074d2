"""How far an estimate may lie from the dose."""

import math
from dataclasses import dataclass


@dataclass(frozen=True, slots=True)
class Spread:
    """A standard deviation with a constant part and a part that is a share of the dose."""

    constant_gy: float
    share: float

    def variance(self, dose_gy: float) -> float:
        return self.constant_gy**2 + (self.share * dose_gy) ** 2

    def widened(self, constant_gy: float = 0.0, share: float = 0.0) -> "Spread":
        return Spread(math.hypot(self.constant_gy, constant_gy), math.hypot(self.share, share))

    def interval(self, estimate_gy: float, quantile: float) -> tuple[float, float]:
        """The doses from which the estimate lies within `quantile` deviations, each judged at that dose."""
        leading = max(1 - (quantile * self.share) ** 2, 0.01)
        reach = math.sqrt(estimate_gy**2 * (1 - leading) + leading * (quantile * self.constant_gy) ** 2)
        return max((estimate_gy - reach) / leading, 0.0), (estimate_gy + reach) / leading


@dataclass(frozen=True, slots=True)
class Errors:
    scan: Spread
    """Between scans of one tooth. It shrinks with more scans."""
    tooth: Spread
    """Between teeth, with the calibration's own error. It never shrinks."""
    quantile: float
    """Student's t for 95%, from the number of calibration teeth."""

    def of_mean(self, scans: int) -> Spread:
        return self.tooth.widened(self.scan.constant_gy / math.sqrt(scans), self.scan.share / math.sqrt(scans))
