"""Instruments, teeth, and the scans that one gives of the other."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy.signal import lfilter

from apps.triage.science.simulator.lines import OFFSETS_MT, line_tables
from apps.triage.science.spectrum import Spectrum
from apps.triage.science.sweeps import resonance_mt
from apps.triage.science.vocabulary import DISTURBED, LABELS, NO_SIGNAL, VALID, Label

USUAL_VOLUME_MM3 = 110.0
USUAL_GAIN_DB = 60
NATIVE_HEIGHT_GY = 1.4
MARKER_HEIGHT_GY = 8.0


@dataclass(frozen=True)
class Instrument:
    """Heights are in units of the radiation signal of 1 Gy in a usual tooth, from peak to peak."""

    name: str = "drill"
    frequency_ghz: float = 9.45
    sweep_mt: float = 12.0
    points: int = 1024
    modulation_mt: float = 0.3
    power_mw: float = 20.0
    scale: float = 50.0
    field_offset_mt: float = 0.0
    marker_sign: int = 1
    """-1 for inverted marker lines, 0 for no marker."""
    noise: float = 0.28

    @cached_property
    def field_mt(self) -> np.ndarray:
        centre = round(float(resonance_mt(self.frequency_ghz)) - 0.7, 1)
        return np.linspace(centre - self.sweep_mt / 2, centre + self.sweep_mt / 2, self.points)


INSTRUMENTS = (
    Instrument(),
    Instrument("inverted", 9.12, 14.0, 1024, 0.2, 10.0, scale=0.004, field_offset_mt=0.3, marker_sign=-1),
    Instrument("narrow", 9.83, 11.0, 512, 0.4, 40.0, scale=9000.0, field_offset_mt=-0.25, noise=0.24),
    Instrument("wide", 9.62, 16.0, 2048, 0.25, 5.0, scale=1.0, field_offset_mt=0.5, marker_sign=-1, noise=0.3),
    Instrument("noisy", 9.28, 12.5, 1000, 0.35, 30.0, scale=300.0, field_offset_mt=-0.4, noise=0.32),
)
NO_MARKER = Instrument("no-marker", 9.4, 10.0, marker_sign=0)


@dataclass(frozen=True)
class Person:
    """The defaults are a usual, well seated tooth."""

    dose_gy: float
    volume_mm3: float = USUAL_VOLUME_MM3
    """As measured. Its error is part of `sensitivity`."""
    sensitivity: float = 1.0
    native: float = 1.0
    line_width: float = 1.0
    seating: float = 1.0
    """0.5 for a half-seated tooth, 0 for one that never reaches the aperture."""
    native_shift_mt: float = 0.0


@dataclass(frozen=True)
class Sitting:
    person: Person
    spectra: list[Spectrum]
    labels: list[Label]


def draw_person(dose_gy: float, rng: np.random.Generator, seating: float = 1.0) -> Person:
    volume, sensitivity, native, width = np.exp(rng.normal(0, (0.15, 0.115, 0.22, 0.03))).tolist()
    native_shift_mt = rng.spawn(1)[0].normal(0, 0.04)
    return Person(dose_gy, round(USUAL_VOLUME_MM3 * volume, 1), sensitivity, native, width, seating, native_shift_mt)


def simulate_sitting(
    instrument: Instrument,
    person: Person,
    rng: np.random.Generator,
    scans: int = 22,
    *,
    empty_share: float = 0.0,
    disturbed_share: float = 0.0,
    gain_db: int = USUAL_GAIN_DB,
) -> Sitting:
    codes = rng.choice(3, scans, p=(1 - empty_share - disturbed_share, empty_share, disturbed_share))
    if person.seating == 0:
        codes[codes == VALID] = NO_SIGNAL
    seating = person.seating * rng.lognormal(0, 0.03) * rng.lognormal(0, 0.04, scans)
    seating[codes == NO_SIGNAL] *= rng.uniform(0, 0.05, (codes == NO_SIGNAL).sum())

    frequency_ghz = np.round(instrument.frequency_ghz + rng.normal(0, 0.002) + rng.normal(0, 0.0003, scans), 6)
    field_error = instrument.field_offset_mt + rng.normal(0, 0.05) + rng.normal(0, 0.02, scans)
    offsets = instrument.field_mt - (resonance_mt(frequency_ghz) + field_error)[:, None]
    radiation, native, marker = line_tables(instrument.frequency_ghz, instrument.modulation_mt)
    native = np.interp(OFFSETS_MT - person.native_shift_mt, OFFSETS_MT, native)
    tooth = person.dose_gy * person.sensitivity * radiation + NATIVE_HEIGHT_GY * person.native * native
    tooth *= person.volume_mm3 / USUAL_VOLUME_MM3
    signal = seating[:, None] * np.interp(offsets, OFFSETS_MT * person.line_width, tooth)
    if instrument.marker_sign:
        signal += instrument.marker_sign * MARKER_HEIGHT_GY * np.interp(offsets, OFFSETS_MT, marker)
    # The cavity's quality factor scales tooth and marker alike.
    signal *= rng.lognormal(0, 0.08) * rng.lognormal(0, 0.03, (scans, 1))

    position = np.linspace(-1, 1, instrument.points)
    signal += rng.normal(0, (0.5, 0.25, 0.12), (scans, 3)) @ np.vander(position, 3, increasing=True).T
    signal += _noise(instrument, rng, scans, 0.03) * instrument.noise
    signal += _noise(instrument, rng, scans, 1.0) * instrument.noise * 0.15
    for row in np.flatnonzero(codes == DISTURBED):
        signal[row] = _disturbed(signal[row], position, instrument, rng)

    gain = 10 ** (gain_db / 20)
    signal *= instrument.scale * gain / 10 ** (USUAL_GAIN_DB / 20)
    spectra = [
        Spectrum(instrument.field_mt, intensity, frequency, gain, instrument.modulation_mt, instrument.power_mw)
        for intensity, frequency in zip(signal, frequency_ghz.tolist(), strict=True)
    ]
    return Sitting(person, spectra, [LABELS[code] for code in codes])


def _noise(instrument: Instrument, rng: np.random.Generator, scans: int, correlation_mt: float) -> np.ndarray:
    memory = np.exp(-instrument.sweep_mt / instrument.points / correlation_mt)
    white = rng.standard_normal((scans, instrument.points), dtype=np.float32)
    return lfilter([np.sqrt(1 - memory**2)], [1, -memory], white, zi=rng.normal(0, memory, (scans, 1)))[0]


def _disturbed(clean: np.ndarray, position: np.ndarray, instrument: Instrument, rng: np.random.Generator) -> np.ndarray:
    strength = np.exp(rng.uniform(np.log(1.5), np.log(20))) * rng.choice((-1, 1))
    since = position - rng.uniform(-0.95, 0.85)
    decay = (since > 0) * np.exp(-np.abs(since) / rng.uniform(0.15, 1))
    match rng.choice(("vibration", "water", "spikes", "movement")):
        case "vibration":
            return clean + strength * decay * np.sin(since * rng.uniform(20, 150))
        case "water":
            return clean * rng.uniform(0.3, 0.8) + strength * 0.4 * _noise(instrument, rng, 1, 0.5)[0]
        case "spikes":
            centres = rng.uniform(-0.95, 0.95, (rng.integers(1, 4), 1))
            return clean + 2 * strength * np.exp(-(((position - centres) / rng.uniform(0.004, 0.02)) ** 2)).sum(axis=0)
        case _:
            return clean + strength * decay
