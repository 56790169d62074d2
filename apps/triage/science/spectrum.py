"""One field sweep, as the spectrometer recorded it."""

from dataclasses import dataclass
from datetime import datetime

import numpy as np

MT_PER_GHZ = 71.447735


@dataclass(slots=True)
class Spectrum:
    """Settings are None where the file names none. Sweeps with equal axes may share one read-only `field_mt`."""

    field_mt: np.ndarray
    intensity: np.ndarray
    frequency_ghz: float | None
    gain: float | None = None
    """What the receiver multiplied the signal by, as a linear factor."""
    modulation_mt: float | None = None
    power_mw: float | None = None
    measured_at: datetime | None = None
    """The spectrometer's own clock, which has no zone."""
    why_no_repeat: str | None = None
    """Set for a trace that is shown but gets no dose, such as one step of a power sweep."""
