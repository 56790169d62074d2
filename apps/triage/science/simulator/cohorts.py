"""The teeth of a calibration and the people of an incident."""

from collections.abc import Iterator
from dataclasses import dataclass, field

import numpy as np

from apps.triage.science.simulator.physics import USUAL_GAIN_DB, Instrument, Sitting, draw_person, simulate_sitting
from apps.triage.science.vocabulary import Label

UNEXPOSED_SHARE = 0.7
NEVER_SEATED_SHARE = 0.03


@dataclass
class Truth:
    doses_gy: dict[str, float] = field(default_factory=dict)
    """By casualty."""
    labels: dict[str, Label] = field(default_factory=dict)
    """By the descriptor's path."""
    never_seated: set[str] = field(default_factory=set)


def calibration_sittings(
    instrument: Instrument, seed: int, teeth: int = 33, scans: int = 60
) -> Iterator[tuple[str, Sitting]]:
    """Teeth at 0 to 10 Gy; half of the scans are valid."""
    rng = np.random.default_rng((seed, 1))
    levels = np.round(np.linspace(0, 10, min(teeth, 11)))
    for number, dose_gy in enumerate(np.resize(levels, teeth).tolist(), 1):
        yield f"T{number:04}", _sitting(instrument, dose_gy, 1.0, rng, scans, 0.25)


def incident_sittings(
    instrument: Instrument, seed: int, people: int = 160, scans: int = 22, max_dose_gy: float = 30.0
) -> Iterator[tuple[str, Sitting]]:
    """Most are unexposed; the others' doses are even in their logarithm from 0.3 Gy up."""
    rng = np.random.default_rng((seed, 2))
    for number in range(1, people + 1):
        exposed = rng.random() > UNEXPOSED_SHARE
        dose_gy = round(0.3 * (max_dose_gy / 0.3) ** rng.random(), 2) if exposed else 0.0
        seating = float(rng.random() > NEVER_SEATED_SHARE)
        yield f"C{number:04}", _sitting(instrument, dose_gy, seating, rng, scans, 0.09)


def _sitting(
    instrument: Instrument, dose_gy: float, seating: float, rng: np.random.Generator, scans: int, fault_share: float
) -> Sitting:
    gain_db = USUAL_GAIN_DB + int(rng.choice((-6, 0, 6), p=(0.1, 0.8, 0.1)))
    person = draw_person(dose_gy, rng, seating)
    return simulate_sitting(
        instrument, person, rng, scans, empty_share=fault_share, disturbed_share=fault_share, gain_db=gain_db
    )
