"""A calibration's teeth, checked and laid out as arrays."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np

from apps.core.errors import InputError
from apps.triage.science.acquisition import Acquisition
from apps.triage.science.spectrum import Spectrum
from apps.triage.science.sweeps import Sweeps, gather
from apps.triage.science.vocabulary import LABELS, VALID, Label
from apps.triage.science.volume import Volumes

MIN_TEETH = 6
MIN_DOSE_LEVELS = 3
MIN_VALID_SCANS = 18
MIN_VOLUME_SPREAD = 0.15


@dataclass
class Tooth:
    name: str
    dose_gy: float
    volume_mm3: float | None
    spectra: list[Spectrum]
    labels: list[Label]


@dataclass
class Dataset:
    """Arrays have a value for each scan, in the order of `blocks`."""

    teeth: Sequence[Tooth]
    blocks: list[Sweeps]
    acquisition: Acquisition
    volumes: Volumes
    tooth: np.ndarray
    label: np.ndarray
    dose_gy: np.ndarray
    size: np.ndarray
    """The tooth's volume over the reference; 1 where it is not known."""
    trusted: np.ndarray
    """False for a scan that is labelled valid and plainly is not. It is scored, but not learned from."""
    warnings: list[str]
    position: np.ndarray
    """Where each stood among all the teeth's scans."""

    @property
    def valid(self) -> np.ndarray:
        return (self.label == VALID) & self.trusted

    def each(self, function: Callable[[Sweeps], np.ndarray]) -> np.ndarray:
        return np.concatenate([function(block) for block in self.blocks])

    def valid_by_tooth(self, chosen: np.ndarray | bool = True) -> dict[int, np.ndarray]:
        """The rows of the valid scans of each tooth that has any."""
        valid = self.valid & chosen
        return {int(tooth): np.flatnonzero(valid & (self.tooth == tooth)) for tooth in np.unique(self.tooth[valid])}


def assemble(teeth: Sequence[Tooth]) -> Dataset:
    for tooth in teeth:
        if not 0 <= tooth.dose_gy < math.inf:
            raise InputError(f"Tooth {tooth.name} needs a dose of 0 Gy or more.")
        if len(tooth.spectra) != len(tooth.labels):
            raise InputError(f"Tooth {tooth.name} needs one label for each scan.")
    spectra = [spectrum for tooth in teeth for spectrum in tooth.spectra]
    sound = [int(row) for block in gather(spectra) for row in block.rows[block.finite & ~block.flat & ~block.clipped]]
    sound = [row for row in sound if not spectra[row].why_no_repeat]
    if not sound:
        raise InputError("The calibration holds no usable scans.")
    warnings = []
    if len(sound) < len(spectra):
        warnings.append(f"{len(spectra) - len(sound)} scans were left out: flat, clipped, not numbers or not repeats.")

    # Gathered again in the order of the first blocks, each scan keeps its position in `sound`.
    blocks = list(gather([spectra[row] for row in sound]))
    order = np.array(sound)
    owner = np.repeat(np.arange(len(teeth)), [len(tooth.spectra) for tooth in teeth])[order]
    label = np.array([LABELS.index(Label(label)) for tooth in teeth for label in tooth.labels])[order]
    volumes = _volumes(teeth, warnings)
    dose_gy = np.array([float(tooth.dose_gy) for tooth in teeth])[owner]
    size = np.array([1 / volumes.correction(tooth.volume_mm3).factor for tooth in teeth])[owner]
    trusted = np.ones(len(order), bool)
    dataset = Dataset(
        teeth, blocks, _acquisition(blocks), volumes, owner, label, dose_gy, size, trusted, warnings, order
    )
    require_enough(dataset)
    return dataset


def require_enough(dataset: Dataset) -> None:
    valid = dataset.valid
    for found, needed, what in (
        (len(set(dataset.tooth[valid])), MIN_TEETH, "teeth with valid scans"),
        (len(set(dataset.dose_gy[valid])), MIN_DOSE_LEVELS, "different doses with valid scans"),
        (int(valid.sum()), MIN_VALID_SCANS, "valid scans"),
    ):
        if found < needed:
            raise InputError(f"A calibration needs at least {needed} {what}; this one has {found}.")


def _acquisition(blocks: Sequence[Sweeps]) -> Acquisition:
    def known(setting: Callable[[Sweeps], np.ndarray]) -> np.ndarray:
        values = np.concatenate([setting(block) for block in blocks])
        return values[~np.isnan(values)]

    def usual(setting: Callable[[Sweeps], np.ndarray]) -> float:
        values = known(setting)
        return float(np.quantile(values, 0.5, method="lower")) if len(values) else math.nan

    scans = sum(len(block.rows) for block in blocks)
    if missing := scans - len(known(lambda block: block.frequency_ghz)):
        raise InputError(f"{missing} scans do not record their microwave frequency.", needs=["frequency_ghz"])
    acquisition = Acquisition(
        frequency_ghz=usual(lambda block: block.frequency_ghz),
        modulation_mt=usual(lambda block: block.modulation_mt),
        power_mw=usual(lambda block: block.power_mw),
        sweep_mt=usual(lambda block: block.stop_mt - block.start_mt),
        points=int(usual(lambda block: np.full(len(block.rows), block.points))),
        has_gain=len(known(lambda block: block.gain)) == scans,
    )
    for block in blocks:
        for differs, reason in acquisition.mismatches(block):
            if differs.any():
                raise InputError(f"A calibration needs one set of suitable settings, but in some scans {reason}.")
    return acquisition


def _volumes(teeth: Sequence[Tooth], warnings: list[str]) -> Volumes:
    known = np.array([tooth.volume_mm3 for tooth in teeth if tooth.volume_mm3 is not None], dtype=float)
    if len(known) < len(teeth) / 2:
        warnings.append("Most teeth have no volume, so no dose is corrected for volume and intervals are wider.")
        return Volumes(math.nan, math.nan, 0.0)
    if not (np.isfinite(known) & (known > 0)).all():
        raise InputError("Tooth volumes must be positive numbers.")
    volumes = Volumes(float(np.median(known)), float(known.max()), max(float(np.log(known).std()), MIN_VOLUME_SPREAD))
    for tooth in teeth:
        for doubt in volumes.correction(tooth.volume_mm3).doubts:
            raise InputError(f"Tooth {tooth.name}: {doubt}.")
    if len(known) < len(teeth):
        warnings.append(f"{len(teeth) - len(known)} teeth have no volume and were taken to be of the usual size.")
    return volumes
