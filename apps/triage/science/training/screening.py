"""Learning what a clean sweep and a seated tooth look like on an instrument."""

import numpy as np
from scipy.fft import dct
from scipy.stats import norm

from apps.triage.science.screening import BAND_STOP, Misfit, Screen
from apps.triage.science.template import CELL_MT, NATIVE, NATIVE_SHIFT, RADIATION, Fit, Template
from apps.triage.science.training.dataset import Dataset
from apps.triage.science.vocabulary import DISTURBED, NO_SIGNAL

DEFORMATION_ALLOWANCE = 0.15
MISFIT_ALLOWANCE = 0.04
LEAST_NOISE = 0.02
LIMIT_DEVIATIONS = np.arange(4.0, 8.01, 0.25)
# What an incident holds, unlike a calibration: mostly unexposed people, and mostly good scans.
DOSES_GY = np.array([0, 0.4, 0.8, 1.5, 3, 6, 12, 25, 50])
DOSE_SHARES = np.array([0.7, 0.04, 0.05, 0.06, 0.06, 0.05, 0.02, 0.015, 0.005])
EMPTY_SHARE = 0.15
DISTURBED_SHARE = 0.1


def learn_screen(dataset: Dataset, template: Template, fit: Fit, chosen: np.ndarray) -> Screen:
    valid = chosen & dataset.valid
    empty, disturbed = (chosen & (dataset.label == label) for label in (NO_SIGNAL, DISTURBED))
    misfit = _misfit(template.shapes)
    energies = misfit.energies(fit)
    allowances = np.full(energies.shape[1], MISFIT_ALLOWANCE**2)
    allowances[0] = DEFORMATION_ALLOWANCE**2
    allowances *= np.square(template.shapes[RADIATION]).sum()

    weak = empty | (valid & (dataset.dose_gy <= np.median(dataset.dose_gy[valid])))
    usual, high = np.quantile(np.sqrt(energies[weak]), (0.5, 0.95), axis=0)
    candidates = np.square(usual + np.outer(LIMIT_DEVIATIONS, (high - usual) / norm.ppf(0.95)))
    excess = energies - np.outer(np.maximum(fit.amplitudes[:, RADIATION], 0) ** 2, allowances)
    rejected = (excess[:, None] > candidates).any(axis=2)
    costs = (1 - DISTURBED_SHARE) * rejected[valid | empty].mean(axis=0)
    if disturbed.any():
        costs += DISTURBED_SHARE * (~rejected[disturbed]).mean(axis=0)
    best = np.flatnonzero(costs <= costs.min() + 1e-12)
    choice = best[len(best) // 2]
    mixture, seated = _mixture(dataset, fit.amplitudes[:, :2], valid, empty & ~rejected[:, choice])
    return Screen(misfit, candidates[choice], allowances, mixture, seated)


def _misfit(shapes: np.ndarray) -> Misfit:
    cells = shapes.shape[1]
    slope = np.gradient(shapes[RADIATION])
    changes = [slope, np.gradient(slope), np.gradient(shapes[NATIVE_SHIFT])]
    deformations = np.linalg.qr(np.vstack((shapes, changes)).T)[0][:, len(shapes) :].T
    cosines = np.zeros((cells, BAND_STOP))
    cosines[:, :cells] = dct(np.eye(cells), norm="ortho", axis=0)[:BAND_STOP].T
    field_mt = np.arange(cells) * CELL_MT
    bumps = np.exp(-0.5 * (np.subtract.outer(field_mt, field_mt[::4]) / 0.12) ** 2)
    probes = np.hstack((cosines, bumps / np.linalg.norm(bumps, axis=0)))
    windows = np.maximum(1 - np.abs(np.subtract.outer(np.arange(cells), np.arange(0, cells + 15, 16))) / 16, 0)
    return Misfit(shapes, deformations, probes.astype(np.float32), windows)


def _mixture(
    dataset: Dataset, amplitudes: np.ndarray, valid: np.ndarray, empty: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    teeth = dataset.valid_by_tooth(valid).values()
    scatter = [
        (amplitudes[rows] - amplitudes[rows].mean(axis=0)) * np.sqrt(len(rows) / (len(rows) - 1))
        for rows in teeth
        if len(rows) > 1 and dataset.dose_gy[rows[0]] <= np.median(dataset.dose_gy[valid])
    ]
    empty_centre, leak = np.zeros(2), 0.0
    if empty.sum() >= 20:
        # A tooth that is out of place may still show faintly.
        signal_gy = (dataset.dose_gy * dataset.size)[empty]
        design = np.column_stack((signal_gy, np.ones_like(signal_gy)))
        coefficients = np.linalg.lstsq(design, amplitudes[empty], rcond=None)[0]
        empty_centre, leak = coefficients[1], float(np.clip(coefficients[0, RADIATION], 0, 0.15))
        weak = signal_gy <= np.median(signal_gy)
        empty_scatter = (amplitudes[empty] - design @ coefficients)[weak]
        scatter = [empty_scatter] if len(empty_scatter) >= 100 else [*scatter, empty_scatter]
    noise = np.cov(np.concatenate(scatter or [amplitudes[valid] - amplitudes[valid].mean(axis=0)]).T)
    noise += LEAST_NOISE**2 * np.eye(2)

    log_native = np.log([max(amplitudes[rows, NATIVE].mean(), 0.2) for rows in teeth])
    deviations = np.linspace(-3, 3, 7)
    natives = np.exp(log_native.mean() + deviations * max(log_native.std(), 0.2))
    native_shares = norm.pdf(deviations) / norm.pdf(deviations).sum()
    gaussians, seated = [], []
    for dose, share in zip(DOSES_GY, DOSE_SHARES, strict=True):
        for native, native_share in zip(natives, native_shares, strict=True):
            covariance = noise + np.diag([(0.35 * dose) ** 2, (0.04 * dose) ** 2 + (0.12 * native) ** 2])
            gaussians.append(_log_density((dose, native), covariance, (1 - EMPTY_SHARE) * share * native_share))
        covariance = noise + np.diag([(0.7 * leak * dose) ** 2, 0])
        gaussians.append(_log_density(empty_centre + np.array([leak * dose, 0]), covariance, EMPTY_SHARE * share))
        seated += [1.0] * len(natives) + [0.0]
    return np.array(gaussians).T, np.array(seated)


def _log_density(centre: tuple[float, float] | np.ndarray, covariance: np.ndarray, share: float) -> list[float]:
    precision = np.linalg.inv(covariance)
    linear = precision @ centre
    constant = np.log(share) - (np.linalg.slogdet(covariance)[1] + linear @ centre) / 2
    return [-precision[0, 0] / 2, -precision[0, 1], -precision[1, 1] / 2, linear[0], linear[1], constant]
