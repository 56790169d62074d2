"""A physical simulator of in-vivo EPR tooth dosimetry, for drills, tests and benchmarks."""

from apps.triage.science.simulator.archives import calibration_archive, incident_archive, person_files
from apps.triage.science.simulator.cohorts import Truth, calibration_sittings, incident_sittings
from apps.triage.science.simulator.physics import (
    INSTRUMENTS,
    NO_MARKER,
    Instrument,
    Person,
    Sitting,
    draw_person,
    simulate_sitting,
)

__all__ = [
    "INSTRUMENTS",
    "NO_MARKER",
    "Instrument",
    "Person",
    "Sitting",
    "Truth",
    "calibration_archive",
    "calibration_sittings",
    "draw_person",
    "incident_archive",
    "incident_sittings",
    "person_files",
    "simulate_sitting",
]
