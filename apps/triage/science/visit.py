"""What one sitting at one instrument says about a person."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from apps.learning.science.network import Network
from apps.triage.science.uncertainty import Errors


@dataclass(frozen=True, slots=True)
class MouthConditions:
    """What a physicist knows of living mouths beyond the extracted teeth. None is not yet known."""

    uncertainty_gy: float | None = None
    background_gy: float | None = None


@dataclass(frozen=True, slots=True)
class Readings:
    """A dose for each scan, corrected for volume and background. Noise may make one negative."""

    doses_gy: np.ndarray
    errors: Errors


@dataclass(frozen=True, slots=True)
class AveragedSpectrum:
    """A visit's mean spectrum as the paper's network sees it."""

    network: Network
    preactivations: np.ndarray
    volume_factor: float


@dataclass(frozen=True, slots=True)
class VisitEstimate:
    readings: Readings
    physical: Readings
    """The physical fit of the scans that its own screen accepts: `readings` itself, unless another method is used."""
    native: float
    """The native signal of those scans, as a share of what a seated tooth of this volume gives."""
    max_dose_gy: float
    notes: tuple[str, ...] = ()
    doubts: tuple[str, ...] = ()
    averaged: AveragedSpectrum | None = None

    @property
    def scans(self) -> int:
        return len(self.readings.doses_gy)

    @property
    def dose_gy(self) -> float:
        return max(float(self.readings.doses_gy.mean()), 0.0)


def joint_readings(visits: Sequence[VisitEstimate]) -> list[Readings]:
    """The network is not linear, so visits that share one are moved to its reading of their common average."""
    readings = [visit.readings for visit in visits if not visit.averaged]
    by_network = defaultdict(list)
    for visit in visits:
        if visit.averaged:
            by_network[visit.averaged.network.output_weights.tobytes()].append((visit.readings, visit.averaged))
    for members in by_network.values():
        network = members[0][1].network
        counts = np.array([len(own.doses_gy) for own, _ in members])
        shares, means = counts / counts.sum(), np.array([averaged.preactivations for _, averaged in members])
        move_gy = (network.outputs(shares @ means) - shares @ network.outputs(means))[0]
        readings += [Readings(own.doses_gy + move_gy * averaged.volume_factor, own.errors) for own, averaged in members]
    return readings
