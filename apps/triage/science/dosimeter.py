"""A calibration at work: scans to labels and features, and features to a visit's estimate."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from apps.core.errors import InputError
from apps.learning.science.arrays import from_arrays
from apps.triage.science.calibration import Calibration
from apps.triage.science.paper import on_g_axis
from apps.triage.science.spectrum import MT_PER_GHZ, Spectrum
from apps.triage.science.sweeps import Sweeps, gather, resonance_mt
from apps.triage.science.template import LEVEL, MARKER, NATIVE, NATIVE_SHIFT, RADIATION
from apps.triage.science.uncertainty import Errors, Spread
from apps.triage.science.visit import AveragedSpectrum, MouthConditions, Readings, VisitEstimate
from apps.triage.science.vocabulary import DISTURBED, LABELS, NO_SIGNAL, VALID, Label, Method
from apps.triage.science.volume import Correction

__all__ = ["AverageFit", "Dosimeter", "Measurements", "MouthConditions", "VisitEstimate"]

# Columns of the features, after the two amplitudes. They are stored, so their order is fixed.
_PHYSICAL_LABEL, _CLIPPED, _UNVERIFIED, _PREACTIVATIONS = 2, 3, 4, 5
_NO_LABEL = len(LABELS)
_LABEL_OF = np.array([*LABELS, None], dtype=object)
_REASON_OF = np.array(["", "no tooth in place", "the sweep is disturbed", "the field axis is unusable"], dtype=object)
MATTERS_OF_JUDGEMENT = frozenset(_REASON_OF[:_NO_LABEL])
"""The reasons that a person may overrule. Any other names a scan that holds no usable signal."""
_LARGEST_FEATURE = 1e6
SUSPECT_SIGNAL_GY = 1.0
FEWEST_SEATED_SHARE = 0.25

EXTRACTED_ONLY = "calibrated on extracted teeth only"
UNVERIFIED = "modulation or power not recorded, so not checked against the calibration"
CLIPPED_HIGH = "clipped scans may hide a high dose: lower the gain and measure again"
REJECTED_HIGH = "most scans were rejected, and they may hide a high dose: measure again"
RARELY_SEATED = "the tooth was in place in few of the scans: reseat it and measure again"


@dataclass(frozen=True, slots=True)
class Measurements:
    labels: list[Label | None]
    """None where the calibration does not apply to the scan."""
    reasons: list[str]
    features: np.ndarray


@dataclass(frozen=True, slots=True)
class AverageFit:
    """Intensities are without the baseline, in units of the calibration's marker or else of the gain."""

    g: np.ndarray
    average: np.ndarray
    fit: np.ndarray
    radiation: np.ndarray
    native: np.ndarray


class Dosimeter:
    def __init__(self, arrays: Mapping[str, np.ndarray], method: Method | str = Method.TEMPLATE_FIT) -> None:
        self.calibration = from_arrays(Calibration, arrays)
        self.method = Method(method)
        self._by_paper = self.method is Method.PAPER
        hidden = len(self.calibration.paper.network.hidden_biases)
        self.feature_count = _PREACTIVATIONS + (hidden if self._by_paper else 0)

    def measure(self, spectra: Sequence[Spectrum]) -> Measurements:
        codes = np.full(len(spectra), _NO_LABEL)
        reasons = _REASON_OF[codes]
        features = np.zeros((len(spectra), self.feature_count), np.float32)
        features[:, _PHYSICAL_LABEL] = _NO_LABEL
        with np.errstate(all="ignore"):
            for sweeps in gather(spectra):
                codes[sweeps.rows], reasons[sweeps.rows], features[sweeps.rows] = self._measure_block(sweeps)
        for row in [row for row, spectrum in enumerate(spectra) if spectrum.why_no_repeat]:
            codes[row], features[row], features[row, _PHYSICAL_LABEL] = _NO_LABEL, 0, _NO_LABEL
            reasons[row] = spectra[row].why_no_repeat
        return Measurements(_LABEL_OF[codes].tolist(), reasons.tolist(), features)

    def estimate(self, features: np.ndarray, volume_mm3: float | None, conditions: MouthConditions) -> VisitEstimate:
        """From the features of one visit's valid scans."""
        calibration = self.calibration
        features = np.asarray(features, dtype=float).reshape(-1, self.feature_count)
        volume = calibration.volumes.correction(volume_mm3)
        seated = features[features[:, _PHYSICAL_LABEL] == VALID] if self._by_paper else features
        readings = physical = _readings(seated[:, RADIATION], calibration.template_errors, volume, conditions)
        averaged = None
        if self._by_paper:
            preactivations = features[:, _PREACTIVATIONS:]
            averaged = AveragedSpectrum(calibration.paper.network, preactivations.mean(axis=0), volume.factor)
            doses = calibration.paper.scan_doses(preactivations)
            readings = _readings(doses, calibration.paper_errors, volume, conditions)
        notes = volume.notes
        if features[:, _UNVERIFIED].any():
            notes += (UNVERIFIED,)
        if conditions.uncertainty_gy is None:
            notes += (EXTRACTED_ONLY,)
        native = float(seated[:, NATIVE].sum()) * volume.factor / max(len(seated), 1)
        return VisitEstimate(readings, physical, native, calibration.max_dose_gy, notes, volume.doubts, averaged)

    def doubts(self, features: np.ndarray) -> list[str]:
        """What a person's rejected scans say against a clearance. Takes the features of all their scans."""
        features = np.asarray(features).reshape(-1, self.feature_count)
        labels = features[:, _PHYSICAL_LABEL].tolist()
        seated, empty = labels.count(VALID), labels.count(NO_SIGNAL)
        doubts = []
        if (features[:, _CLIPPED] * features[:, RADIATION] > SUSPECT_SIGNAL_GY).any():
            doubts.append(CLIPPED_HIGH)
        elif labels.count(DISTURBED) > seated:
            rejected = features[features[:, _PHYSICAL_LABEL] == DISTURBED, RADIATION]
            if np.median(rejected) > SUSPECT_SIGNAL_GY:
                doubts.append(REJECTED_HIGH)
        if 0 < seated < FEWEST_SEATED_SHARE * (seated + empty):
            doubts.append(RARELY_SEATED)
        return doubts

    def average_and_fit(self, spectra: Sequence[Spectrum]) -> AverageFit:
        """The aligned average of valid scans from this instrument, with its physical fit."""
        template = self.calibration.template
        fits = [template.fit(sweeps) for sweeps in gather(spectra)]
        if not fits:
            raise InputError("There are no scans to average.")
        average = np.concatenate([fit.spectra for fit in fits]).mean(axis=0)
        parts = (average @ template.estimator)[:, None] * template.shapes
        baseline = parts[LEVEL:MARKER].sum(axis=0)
        frequency_ghz = self.calibration.acquisition.frequency_ghz
        field_mt = resonance_mt(frequency_ghz) + (template.edges_mt[1:] + template.edges_mt[:-1]) / 2
        g = MT_PER_GHZ * frequency_ghz / field_mt
        native = parts[NATIVE] + parts[NATIVE_SHIFT]
        return AverageFit(g, average - baseline, parts.sum(axis=0) - baseline, parts[RADIATION], native)

    def _measure_block(self, sweeps: Sweeps) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        calibration = self.calibration
        fit = calibration.template.fit(sweeps)
        codes = physical = calibration.screen.labels(fit)
        features = np.empty((len(codes), self.feature_count))
        features[:, :_PHYSICAL_LABEL] = fit.amplitudes[:, :_PHYSICAL_LABEL]
        features[:, _CLIPPED] = sweeps.clipped
        features[:, _UNVERIFIED] = calibration.acquisition.unverified(sweeps)
        if self._by_paper:
            scale = sweeps.gain if calibration.acquisition.has_gain else fit.scale
            spectra = on_g_axis(sweeps, calibration.paper.g_edges, scale)
            codes, features[:, _PREACTIVATIONS:] = calibration.paper.read(spectra)
            # The SVM takes any signal stronger than it was taught for a disturbance.
            codes[(physical == VALID) & (fit.amplitudes[:, RADIATION] > calibration.max_dose_gy)] = VALID

        reasons = _REASON_OF[codes]
        absurd = ~(np.abs(fit.amplitudes[:, RADIATION]) < _LARGEST_FEATURE)
        for code, refusals in ((DISTURBED, _faults(sweeps, absurd)), (_NO_LABEL, self._mismatches(sweeps))):
            for refused, reason in reversed(refusals):
                if refused.any():
                    codes[refused], physical[refused], reasons[refused] = code, code, reason
        features[:, _PHYSICAL_LABEL] = physical
        features[~(np.abs(features) < _LARGEST_FEATURE)] = 0
        return codes, reasons, features

    def _mismatches(self, sweeps: Sweeps) -> list[tuple[np.ndarray, str]]:
        acquisition, template = self.calibration.acquisition, self.calibration.template
        needs_gain = not template.has_marker or (self._by_paper and acquisition.has_gain)
        return [
            *acquisition.mismatches(sweeps),
            (~template.covers(sweeps), "the sweep does not cover the calibrated lines"),
            (np.isnan(sweeps.gain) & needs_gain, "the receiver gain is unknown"),
        ]


def _faults(sweeps: Sweeps, absurd: np.ndarray) -> list[tuple[np.ndarray, str]]:
    return [
        (~sweeps.finite, "the scan holds values that are not numbers"),
        (sweeps.flat, "the scan is a flat line"),
        (sweeps.clipped, "the signal is clipped: lower the gain"),
        (absurd, "the signal is out of all scale"),
    ]


def _readings(signal_gy: np.ndarray, errors: Errors, volume: Correction, conditions: MouthConditions) -> Readings:
    background_gy = conditions.background_gy or 0.0
    # The tooth's sensitivity and the scan's noise scale the background as they do the dose.
    scan = Spread(errors.scan.constant_gy * volume.factor, errors.scan.share)
    tooth = errors.tooth.widened(conditions.uncertainty_gy or 0.0, volume.share)
    if background_gy:
        scan, tooth = (spread.widened(spread.share * background_gy) for spread in (scan, tooth))
    return Readings(signal_gy * volume.factor - background_gy, Errors(scan, tooth, errors.quantile))
