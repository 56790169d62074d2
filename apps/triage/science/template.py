"""The physical fit: align a scan, scale it by its marker, and solve for the radiation and native signals."""

from dataclasses import dataclass

import numpy as np

from apps.triage.science.sweeps import Sweeps

CELL_MT = 0.045
SEARCH_CELLS = 24
"""Alignment looks this far to either side: about 1.1 mT."""
RADIATION, NATIVE, LEVEL, SLOPE, CURVATURE, MARKER = range(6)
NATIVE_SHIFT = -1


@dataclass(frozen=True)
class Aligner:
    """Matched filters for one or more line patterns, at each shift searched."""

    edges_mt: np.ndarray
    filters: np.ndarray
    expected: np.ndarray
    """The usual response to each pattern, in deviations of the noise."""
    firmness: np.ndarray
    """From 0, where a pattern may come at any size, to 1, where only at the expected one."""
    penalties: np.ndarray
    """The negative log prior of each pattern at each shift."""

    def shifts_mt(self, sweeps: Sweeps) -> np.ndarray:
        responses = sweeps.cells(self.edges_mt, sweeps.centre_mt) @ self.filters / sweeps.gain_or_one[:, None]
        responses = responses.reshape(-1, *self.penalties.shape)
        evidence = responses * np.abs(responses) - self.firmness * (responses - self.expected) ** 2
        likelihood = (evidence / 2 - self.penalties).max(axis=1)
        peak = likelihood[:, 1:-1].argmax(axis=1) + 1
        left, middle, right = likelihood[np.arange(len(peak)), peak + np.array([[-1], [0], [1]])]
        fraction = (right - left) / (2 * np.maximum(2 * middle - left - right, 1e-300))
        return (peak - SEARCH_CELLS + np.fmax(np.fmin(fraction, 1), -1)) * CELL_MT


@dataclass(frozen=True)
class Fit:
    spectra: np.ndarray
    """Aligned, and divided by `scale`."""
    amplitudes: np.ndarray
    """Radiation is in Gy and the native signal is 1 on average, both for a tooth of the reference volume."""
    scale: np.ndarray
    """The marker's amplitude, or the gain where there is no marker. Not positive if the marker was not found."""


@dataclass(frozen=True)
class Template:
    """Fields are offsets from the free-electron resonance."""

    edges_mt: np.ndarray
    lines_mt: np.ndarray
    """The first and last field that a sweep must cover."""
    has_marker: bool
    aligner: Aligner
    shapes: np.ndarray
    estimator: np.ndarray

    def covers(self, sweeps: Sweeps) -> np.ndarray:
        centre = sweeps.centre_mt
        return (sweeps.start_mt - centre <= self.lines_mt[0]) & (sweeps.stop_mt - centre >= self.lines_mt[1])

    def fit(self, sweeps: Sweeps) -> Fit:
        spectra = sweeps.cells(self.edges_mt, sweeps.centre_mt + self.aligner.shifts_mt(sweeps))
        amplitudes = spectra @ self.estimator
        scale = amplitudes[:, MARKER].copy() if self.has_marker else sweeps.gain_or_one
        factor = 1 / np.where(scale > 0, scale, 1.0)[:, None]
        spectra *= factor
        return Fit(spectra, amplitudes * factor, scale)
