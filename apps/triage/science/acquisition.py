"""The settings under which a calibration holds."""

from dataclasses import dataclass

import numpy as np

from apps.triage.science.sweeps import Sweeps

FREQUENCY_TOLERANCE = 0.03
MODULATION_TOLERANCE = 0.05
POWER_TOLERANCE = 0.10
COARSEST_STEP_MT = 0.1


@dataclass(frozen=True)
class Acquisition:
    """Settings that the calibration's files did not record are NaN."""

    frequency_ghz: float
    modulation_mt: float
    power_mw: float
    sweep_mt: float
    points: int
    has_gain: bool

    def mismatches(self, sweeps: Sweeps) -> list[tuple[np.ndarray, str]]:
        """Which sweeps differ, and how. A setting that either side did not record cannot differ."""
        checks = (
            ("frequency", sweeps.frequency_ghz, self.frequency_ghz, "GHz", FREQUENCY_TOLERANCE),
            ("modulation", sweeps.modulation_mt, self.modulation_mt, "mT", MODULATION_TOLERANCE),
            ("microwave power", sweeps.power_mw, self.power_mw, "mW", POWER_TOLERANCE),
        )
        step_mt = (sweeps.stop_mt - sweeps.start_mt) / sweeps.points
        return [
            (np.isnan(sweeps.frequency_ghz), "the microwave frequency is unknown"),
            *(
                (np.abs(found / usual - 1) > tolerance, f"the {name} differs from the calibration's {usual:.4g} {unit}")
                for name, found, usual, unit, tolerance in checks
            ),
            (step_mt > COARSEST_STEP_MT, "the sweep has too few points to show the lines"),
        ]

    def unverified(self, sweeps: Sweeps) -> np.ndarray:
        return np.isnan(sweeps.modulation_mt + sweeps.power_mw + self.modulation_mt + self.power_mw)
