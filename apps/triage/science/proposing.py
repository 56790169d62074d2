"""Labels for a calibration's scans, from the scans and the given doses alone."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
from scipy.special import expit

from apps.triage.science.template import NATIVE, RADIATION, Fit
from apps.triage.science.training.dataset import Dataset, Tooth, assemble, require_enough
from apps.triage.science.training.screening import LEAST_NOISE, learn_screen
from apps.triage.science.training.template import Window, find_window, fit_all, learn_template
from apps.triage.science.vocabulary import DISTURBED, LABELS, NO_SIGNAL, VALID, Label

ROUNDS = 4
FIRST_CLEAN_SHARE = 0.6
TOOTH_SPREAD = 0.25
EMPTY_LEAK = 0.04
MISFIT_SHARPNESS = 6.0
"""Log odds of a disturbance for each e-fold by which a misfit passes its limit."""


def propose_labels(teeth: Sequence[Tooth]) -> list[list[tuple[Label, float]]]:
    """A label and a confidence for each scan of each tooth. Labels that the teeth carry are ignored."""
    dataset = assemble([replace(tooth, labels=[Label.VALID] * len(tooth.spectra)) for tooth in teeth])
    dataset.label = _first_guess(dataset, find_window(dataset))
    window = find_window(dataset)
    for _ in range(ROUNDS):
        require_enough(dataset)
        chances = _chances(dataset, window)
        dataset.label = chances.argmax(axis=1)

    # The dataset leaves out the scans that are flat, clipped or not numbers.
    proposals = [(Label.DISTURBED, 1.0)] * sum(len(tooth.spectra) for tooth in teeth)
    for position, code, chance in zip(dataset.position, dataset.label, chances.max(axis=1).tolist(), strict=True):
        proposals[position] = LABELS[code], chance
    remaining = iter(proposals)
    return [[next(remaining) for _ in tooth.spectra] for tooth in teeth]


def _first_guess(dataset: Dataset, window: Window) -> np.ndarray:
    """Of each tooth's scans, those that fit best are clean, and the stronger of those show the tooth."""
    template = learn_template(dataset, window, dataset.trusted)
    fit = fit_all(template, dataset)
    misfit = np.square(fit.spectra - fit.amplitudes @ template.shapes).sum(axis=1)
    signal = fit.amplitudes[:, RADIATION] + fit.amplitudes[:, NATIVE]
    labels = np.full(len(misfit), DISTURBED)
    for rows in dataset.valid_by_tooth().values():
        clean = rows[misfit[rows] <= np.quantile(misfit[rows], FIRST_CLEAN_SHARE, method="higher")]
        labels[clean] = np.where(signal[clean] > np.quantile(signal[clean], 0.85) / 2, VALID, NO_SIGNAL)
    return labels


def _chances(dataset: Dataset, window: Window) -> np.ndarray:
    """Of each label, under a template and a screen learned from the present labels."""
    template = learn_template(dataset, window, dataset.trusted)
    fit = fit_all(template, dataset)
    # Taught its own rejections, the screen would only ever confirm them.
    screen = learn_screen(dataset, template, fit, dataset.label != DISTURBED)
    excess = (screen.misfit.energies(fit) / screen.limits_for(fit)).max(axis=1)
    disturbed = np.where(fit.scale > 0, expit(MISFIT_SHARPNESS * np.log(excess + 1e-12)), 1.0)
    seated = _chance_of_a_tooth(dataset, fit)
    return np.column_stack(((1 - disturbed) * seated, (1 - disturbed) * (1 - seated), disturbed))


def _chance_of_a_tooth(dataset: Dataset, fit: Fit) -> np.ndarray:
    """Unlike an incident's screen, this knows the dose, and so what each seated tooth should give."""
    amplitudes = fit.amplitudes[:, [RADIATION, NATIVE]]
    expected = np.column_stack((dataset.dose_gy, np.ones(len(amplitudes)))) * dataset.size[:, None]
    spread = TOOTH_SPREAD * expected
    scatter = []
    for tooth, rows in dataset.valid_by_tooth().items():
        centre = amplitudes[rows].mean(axis=0)
        # The prior counts as three scans, so that a tooth which never sat cannot pass noise off as its signal.
        usual = (len(rows) * centre + 3 * expected[rows[0]]) / (len(rows) + 3)
        expected[dataset.tooth == tooth] = usual
        if dataset.dose_gy[rows[0]] <= np.median(dataset.dose_gy):
            scatter.append(amplitudes[rows] - centre)
    noise = np.cov(np.concatenate(scatter).T) + LEAST_NOISE**2 * np.eye(2) if scatter else np.eye(2)
    seated = _log_density(amplitudes - expected, noise, spread / 2)
    empty = _log_density(amplitudes - EMPTY_LEAK * expected, noise, EMPTY_LEAK * expected)
    clean = np.bincount(dataset.label, minlength=len(LABELS)) + 1
    return expit(seated - empty + np.log(clean[VALID] / clean[NO_SIGNAL]))


def _log_density(offsets: np.ndarray, noise: np.ndarray, spreads: np.ndarray) -> np.ndarray:
    covariances = noise + spreads[:, None] ** 2 * np.eye(2)
    distances = np.einsum("ni,nij,nj->n", offsets, np.linalg.inv(covariances), offsets)
    return -(distances + np.linalg.slogdet(covariances)[1]) / 2
