"""Spectra gathered into blocks that can be resampled together."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from apps.triage.science.spectrum import MT_PER_GHZ, Spectrum

FREE_ELECTRON_G = 2.0023
MIN_POINTS = 32
BLOCK_SCANS = 64
"""Few enough that a block's temporary arrays stay in the processor's cache."""
_EDGE_POINTS = 8


def resonance_mt(frequency_ghz: np.ndarray | float) -> np.ndarray:
    """The free-electron field. Offsets from it keep their meaning when the cavity is retuned."""
    return np.multiply(frequency_ghz, MT_PER_GHZ / FREE_ELECTRON_G)


@dataclass(frozen=True)
class Sweeps:
    """Evenly spaced, ascending sweeps of one length. Unknown settings are NaN."""

    rows: np.ndarray
    """Where each stood in the sequence given."""
    integral: np.ndarray
    start_mt: np.ndarray
    stop_mt: np.ndarray
    frequency_ghz: np.ndarray
    gain: np.ndarray
    modulation_mt: np.ndarray
    power_mw: np.ndarray
    finite: np.ndarray
    flat: np.ndarray
    clipped: np.ndarray

    @property
    def points(self) -> int:
        return self.integral.shape[1] - 3

    @cached_property
    def centre_mt(self) -> np.ndarray:
        return np.fmax(resonance_mt(self.frequency_ghz), 0)

    @cached_property
    def gain_or_one(self) -> np.ndarray:
        return np.where(self.gain > 0, self.gain, 1.0)

    def cells(self, edges: np.ndarray, origin_mt: np.ndarray, stretch: np.ndarray | float = 1.0) -> np.ndarray:
        """Mean intensity between the fields `origin_mt + stretch * edges`; past the sweep, its end's level."""
        per_mt = (self.points - 1) / (self.stop_mt - self.start_mt)
        position = np.multiply.outer(per_mt * stretch, edges)
        position += ((origin_mt - self.start_mt) * per_mt + 1.5)[:, None]
        widths = position[:, 1:] - position[:, :-1]
        index = position.astype(np.intp)
        np.clip(index, 0, self.points + 1, out=index)
        position -= index
        index += np.arange(0, self.integral.size, self.points + 3)[:, None]
        flattened = self.integral.ravel()
        before, area = flattened.take(index), flattened[1:].take(index)
        area -= before
        area *= position
        area += before
        return (area[:, 1:] - area[:, :-1]) / widths


def gather(spectra: Sequence[Spectrum]) -> Iterator[Sweeps]:
    """Every spectrum that has a usable field axis, once."""
    axes: dict[int, _Axis | None] = {}
    by_length = defaultdict(list)
    for row, spectrum in enumerate(spectra):
        field, intensity = spectrum.field_mt, spectrum.intensity
        if id(field) not in axes:
            axes[id(field)] = _axis(field)
        axis = axes[id(field)]
        if axis is None or intensity.shape != field.shape:
            continue
        start, stop, descending, even = axis
        if descending:
            field, intensity = field[::-1], intensity[::-1]
        if not even:
            intensity = np.interp(np.linspace(start, stop, len(field)), field, intensity)
        settings = start, stop, spectrum.frequency_ghz, spectrum.gain, spectrum.modulation_mt, spectrum.power_mw
        by_length[len(field)].append((row, intensity, settings))
    for members in by_length.values():
        for first in range(0, len(members), BLOCK_SCANS):
            yield _block(*zip(*members[first : first + BLOCK_SCANS], strict=True))


_Axis = tuple[float, float, bool, bool]


def _axis(field: np.ndarray) -> _Axis | None:
    if field.ndim != 1 or len(field) < MIN_POINTS:
        return None
    first, last = float(field[0]), float(field[-1])
    if not 0 < abs(last - first) < np.inf:
        return None
    drift = np.abs((field - first) * ((len(field) - 1) / (last - first)) - np.arange(len(field))).max()
    even = bool(drift < 0.25)
    if not even and not (np.diff(field) * (last - first) >= 0).all():
        return None
    return min(first, last), max(first, last), last < first, even


def _block(rows: Sequence[int], intensities: Sequence[np.ndarray], settings: Sequence[tuple]) -> Sweeps:
    values = np.array(intensities, dtype=float)
    count, points = values.shape
    highest, lowest = values.max(axis=1), values.min(axis=1)
    finite = (highest < 1e100) & (lowest > -1e100)
    at_limits = values == highest[:, None]
    at_limits |= values == lowest[:, None]
    clipped = at_limits.view(np.uint8).sum(axis=1, dtype=np.int32) >= max(6, points // 170)
    values[~finite] = 0

    # One more point at each end holds that end's level, which interpolation then continues outward.
    integral = np.empty((count, points + 3))
    integral[:, 0] = -values[:, :_EDGE_POINTS].mean(axis=1)
    integral[:, 1] = 0
    np.cumsum(values, axis=1, out=integral[:, 2:-1])
    integral[:, -1] = integral[:, -2] + values[:, -_EDGE_POINTS:].mean(axis=1)

    table = np.array(settings, dtype=float).T
    recorded = table[2:]
    recorded[~((recorded > 0) & (recorded < np.inf))] = np.nan
    start, stop, frequency, gain, modulation, power = table
    flat = highest == lowest
    return Sweeps(np.array(rows), integral, start, stop, frequency, gain, modulation, power, finite, flat, clipped)
