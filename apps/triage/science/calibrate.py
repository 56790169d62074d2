"""From teeth of known dose to a calibration, with both methods cross-validated by tooth."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from apps.core.errors import InputError
from apps.core.progress import Progress
from apps.learning.science.arrays import to_arrays
from apps.triage.science.calibration import Calibration
from apps.triage.science.paper import on_g_axis
from apps.triage.science.screening import Screen
from apps.triage.science.template import RADIATION, Fit, Template
from apps.triage.science.training.baseline import peak_to_peak_signal
from apps.triage.science.training.dataset import Dataset, Tooth, assemble, require_enough
from apps.triage.science.training.paper import common_g_edges, learn_paper
from apps.triage.science.training.report import dose_figures, method_figures, settings_figures
from apps.triage.science.training.screening import learn_screen
from apps.triage.science.training.template import Window, find_window, fit_all, learn_template
from apps.triage.science.training.uncertainty import learn_errors
from apps.triage.science.vocabulary import DISTURBED, LABELS, NO_SIGNAL, VALID, Method

__all__ = ["Calibrated", "Tooth", "calibrate"]

ADVISED_TEETH = 20
UNEXPOSED_GY = 0.5
LEAST_CORRELATION = 0.7
OUTLIER_DEVIATIONS = 3.0
NOTABLE_MISLABELLED_SHARE = 0.01


@dataclass(frozen=True)
class Calibrated:
    arrays: dict[str, np.ndarray]
    report: dict[str, Any]


def calibrate(teeth: Sequence[Tooth], *, seed: int = 0, progress: Progress = lambda share, step: None) -> Calibrated:
    progress(0.0, "Checking the teeth")
    dataset = assemble(teeth)
    window = find_window(dataset)
    _restore_unexposed_teeth(dataset, window)
    everything = np.ones(len(dataset.label), bool)
    _distrust_mislabelled(dataset, window)
    fold = _folds(dataset, seed)
    folds = [fold == number for number in range(fold.max() + 1)]
    labels = {method: np.zeros(len(fold), int) for method in Method}
    signal_gy = {method: np.zeros(len(fold)) for method in Method}

    template, screen, fit = _learn_physical(dataset, window, everything)
    if not all(template.covers(block).all() for block in dataset.blocks):
        raise InputError("A calibration needs one set of settings, but some sweeps do not cover the others' lines.")
    for number, held_out in enumerate(folds):
        progress(0.05 + 0.2 * number / len(folds), "Cross-validating the template fit")
        _, fold_screen, fold_fit = _learn_physical(dataset, window, ~held_out)
        labels[Method.TEMPLATE_FIT][held_out] = fold_screen.labels(fold_fit)[held_out]
        signal_gy[Method.TEMPLATE_FIT][held_out] = fold_fit.amplitudes[held_out, RADIATION]
    _require_dose_response(dataset, signal_gy[Method.TEMPLATE_FIT])

    scale = dataset.each(lambda block: block.gain) if dataset.acquisition.has_gain else fit.scale
    g_edges = common_g_edges(dataset)
    spectra = dataset.each(lambda block: on_g_axis(block, g_edges, scale[block.rows]))
    for number, held_out in enumerate(folds):
        progress(0.25 + 0.6 * number / len(folds), "Cross-validating the SVM and the network")
        paper = learn_paper(dataset, g_edges, spectra, ~held_out, seed)
        predicted, preactivations = paper.read(spectra)
        labels[Method.PAPER][held_out] = predicted[held_out]
        for rows in dataset.valid_by_tooth(held_out).values():
            signal_gy[Method.PAPER][rows] = paper.scan_doses(preactivations[rows])
    progress(0.85, "Training the SVM and the network on all teeth")
    paper = learn_paper(dataset, g_edges, spectra, everything, seed)

    errors = {method: learn_errors(dataset, signal_gy[method]) for method in Method}
    calibration = Calibration(
        acquisition=dataset.acquisition,
        volumes=dataset.volumes,
        max_dose_gy=float(dataset.dose_gy[dataset.valid].max()),
        template=template,
        screen=screen,
        template_errors=errors[Method.TEMPLATE_FIT],
        paper=paper,
        paper_errors=errors[Method.PAPER],
    )
    methods = {
        method.value: method_figures(dataset, labels[method], signal_gy[method], errors[method]) for method in Method
    }
    report = {
        "methods": methods,
        "baseline": dose_figures(dataset, peak_to_peak_signal(dataset, window, scale, fold)),
        "warnings": dataset.warnings + _warnings(dataset, calibration, methods[Method.TEMPLATE_FIT]),
        "has_marker": template.has_marker,
        "max_dose_gy": calibration.max_dose_gy,
        "settings": settings_figures(dataset.acquisition),
        "teeth": len(teeth),
        "scans": len(fold),
        "folds": len(folds),
    }
    progress(1.0, "Calibrated")
    return Calibrated(to_arrays(calibration), report)


def _learn_physical(dataset: Dataset, window: Window, chosen: np.ndarray) -> tuple[Template, Screen, Fit]:
    template = learn_template(dataset, window, chosen)
    fit = fit_all(template, dataset)
    return template, learn_screen(dataset, template, fit, chosen), fit


def _folds(dataset: Dataset, seed: int) -> np.ndarray:
    """The fold of each scan. A tooth stays whole, and each fold spans the doses."""
    measured = dataset.valid_by_tooth()
    shuffled = np.random.default_rng(seed).permutation(len(dataset.teeth))
    order = sorted(shuffled, key=lambda tooth: (tooth not in measured, dataset.teeth[tooth].dose_gy))
    return (np.argsort(order) % (5 if len(measured) >= ADVISED_TEETH else 3))[dataset.tooth]


def _restore_unexposed_teeth(dataset: Dataset, window: Window) -> None:
    """The paper calls a seated tooth without a radiation signal "no signal"; here that means an empty aperture."""
    suspect = (dataset.dose_gy < UNEXPOSED_GY) & (dataset.label == NO_SIGNAL)
    suspect &= ~np.isin(dataset.tooth, list(dataset.valid_by_tooth()))
    if not suspect.any():
        return
    _, screen, fit = _learn_physical(dataset, window, ~suspect)
    restored = suspect & (screen.labels(fit) == VALID)
    dataset.label[restored] = VALID
    dataset.warnings.append(
        f"{len(set(dataset.tooth[suspect]))} unexposed teeth have scans labelled no_signal and none labelled valid. "
        "Here no_signal means that no tooth was in place, and a seated tooth at 0 Gy is valid: "
        f"{restored.sum()} of those {suspect.sum()} scans show a tooth and were taken as valid."
    )


def _distrust_mislabelled(dataset: Dataset, window: Window) -> None:
    _, screen, fit = _learn_physical(dataset, window, dataset.trusted)
    labels = screen.labels(fit)
    # In an unexposed tooth, the label knows better than the screen whether the tooth was in place.
    wrong = (labels == DISTURBED) | ((labels == NO_SIGNAL) & (dataset.dose_gy >= UNEXPOSED_GY))
    wrong &= dataset.valid
    if wrong.sum() > NOTABLE_MISLABELLED_SHARE * dataset.valid.sum():
        dataset.warnings.append(f"{wrong.sum()} scans labelled valid look disturbed or empty, and give no dose.")
    dataset.trusted = ~wrong
    require_enough(dataset)


def _require_dose_response(dataset: Dataset, signal_gy: np.ndarray) -> None:
    figures = dose_figures(dataset, signal_gy)
    if not np.corrcoef(figures["given_gy"], figures["predicted_gy"])[0, 1] >= LEAST_CORRELATION:
        raise InputError("The signal does not follow the doses given. Check the manifest against the scans.")


def _warnings(dataset: Dataset, calibration: Calibration, figures: dict[str, Any]) -> list[str]:
    warnings = [
        f"No scan is labelled {label}, so the SVM cannot recognise one and the screening of such scans is untested."
        for code, label in enumerate(LABELS)
        if not (dataset.label == code).any()
    ]
    if not calibration.template.has_marker:
        warnings.append("No marker lines were found: scans are scaled by their recorded gain, and drift goes unseen.")
    if len(figures["teeth"]) < ADVISED_TEETH:
        warnings.append(f"Only {len(figures['teeth'])} teeth: intervals are wide. {ADVISED_TEETH} or more are advised.")
    if min(figures["given_gy"]) >= UNEXPOSED_GY:
        warnings.append("No tooth is unexposed, so low doses are extrapolated.")
    if figures["screening_accuracy"] < 0.95:
        warnings.append("The template fit's screening disagrees with over 5% of the labels. Check the labels.")
    spread = calibration.template_errors.of_mean(figures["scans_per_tooth"])
    for name, given, predicted in zip(figures["teeth"], figures["given_gy"], figures["predicted_gy"], strict=True):
        if (predicted - given) ** 2 > OUTLIER_DEVIATIONS**2 * spread.variance(given):
            warnings.append(
                f"Tooth {name} reads {predicted:.1f} Gy but was given {given:g}. Check its dose and volume."
            )
    return warnings
