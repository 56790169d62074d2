"""First-derivative line shapes, as field modulation records them."""

from functools import lru_cache

import numpy as np

from apps.triage.science.spectrum import MT_PER_GHZ
from apps.triage.science.sweeps import resonance_mt

OFFSETS_MT = np.linspace(-14, 14, 5601)
"""Lines are tabulated against the offset from the free-electron field."""
RADIATION_TENSOR = (2.0032, 2.0017, 1.9973)
RADIATION_WIDTH_MT = 0.27
NATIVE_G, NATIVE_WIDTH_MT = 2.0045, 0.8
MARKER_CENTRE_G, MARKER_SPLITTING_MT, MARKER_WIDTH_MT = 2.0069, 8.69, 0.15


@lru_cache(maxsize=32)
def line_tables(frequency_ghz: float, modulation_mt: float) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The radiation signal (a CO2- powder pattern), the native line and the Mn2+ pair, each 1 from peak to peak."""

    def offset(g: np.ndarray | float) -> np.ndarray:
        return MT_PER_GHZ * frequency_ghz / g - resonance_mt(frequency_ghz)

    cosine, azimuth = np.meshgrid((np.arange(100) + 0.5) / 100, (np.arange(40) + 0.5) * np.pi / 80)
    sine = np.sqrt(1 - cosine**2)
    directions = np.array([sine * np.cos(azimuth), sine * np.sin(azimuth), cosine]).reshape(3, -1)
    powder_g = np.sqrt(np.square(RADIATION_TENSOR) @ directions**2)
    pair = offset(MARKER_CENTRE_G) + np.array([-0.5, 0.5]) * MARKER_SPLITTING_MT
    return (
        _broadened(offset(powder_g), RADIATION_WIDTH_MT, modulation_mt),
        _broadened(np.atleast_1d(offset(NATIVE_G)), NATIVE_WIDTH_MT, modulation_mt),
        _broadened(pair, MARKER_WIDTH_MT, modulation_mt),
    )


def _broadened(resonances_mt: np.ndarray, width_mt: float, modulation_mt: float) -> np.ndarray:
    x = OFFSETS_MT / width_mt
    absorption = 0.6 * np.exp(-2 * x**2) + 0.4 / (1 + 4 * x**2 / 3)
    phases = np.cos((np.arange(16) + 0.5) * np.pi / 16)
    harmonic = phases @ [np.interp(OFFSETS_MT + modulation_mt / 2 * phase, OFFSETS_MT, absorption) for phase in phases]
    sticks = np.bincount(np.searchsorted(OFFSETS_MT, resonances_mt), minlength=len(OFFSETS_MT))
    line = np.convolve(sticks, harmonic, mode="same")
    return line / np.ptp(line)
