"""Screening that does not depend on the dose: is the sweep clean, and was a tooth in place?"""

from dataclasses import dataclass

import numpy as np

from apps.triage.science.template import CURVATURE, NATIVE, NATIVE_SHIFT, RADIATION, SLOPE, Fit
from apps.triage.science.vocabulary import DISTURBED, NO_SIGNAL, VALID

BAND_STARTS = (0, 8, 20, 48)
BAND_STOP = 80


@dataclass(frozen=True)
class Misfit:
    """Measures of what the physical fit leaves unexplained, each an energy."""

    shapes: np.ndarray
    deformations: np.ndarray
    """Small shifts and width changes of the tooth's lines, which grow with the dose and so are judged apart."""
    probes: np.ndarray
    """Cosines, then narrow bumps."""
    windows: np.ndarray

    def energies(self, fit: Fit) -> np.ndarray:
        residual = fit.spectra - fit.amplitudes @ self.shapes
        deformation = residual @ self.deformations.T
        residual -= deformation @ self.deformations
        probed = np.square(residual.astype(np.float32) @ self.probes)
        local = np.square(residual) @ self.windows
        return np.column_stack(
            (
                np.square(deformation).sum(axis=1) + np.square(fit.amplitudes[:, NATIVE_SHIFT]),
                np.square(fit.amplitudes[:, [SLOPE, CURVATURE]]),
                np.add.reduceat(probed[:, :BAND_STOP], BAND_STARTS, axis=1),
                probed[:, BAND_STOP:].max(axis=1),
                local.max(axis=1),
                local.sum(axis=1),
            )
        )


@dataclass(frozen=True)
class Screen:
    misfit: Misfit
    limits: np.ndarray
    allowances: np.ndarray
    """What each limit grows by for a squared gray, so that a strong signal is not taken for a disturbance."""
    mixture: np.ndarray
    """Log densities of Gaussians over the two amplitudes, as coefficients of their quadratic terms."""
    seated: np.ndarray
    """1 for the Gaussians that stand for a seated tooth, 0 for an empty aperture."""

    def limits_for(self, fit: Fit) -> np.ndarray:
        return self.limits + np.multiply.outer(np.maximum(fit.amplitudes[:, RADIATION], 0) ** 2, self.allowances)

    def labels(self, fit: Fit) -> np.ndarray:
        radiation, native = fit.amplitudes[:, RADIATION], fit.amplitudes[:, NATIVE]
        clean = (self.misfit.energies(fit) <= self.limits_for(fit)).all(axis=1) & (fit.scale > 0)
        terms = np.column_stack((radiation**2, radiation * native, native**2, radiation, native, np.ones_like(native)))
        log_density = terms @ self.mixture
        log_density -= log_density.max(axis=1, keepdims=True)
        in_place = np.exp(log_density.clip(-30, 0)) @ (2 * self.seated - 1) > 0
        return np.where(clean, np.where(in_place, VALID, NO_SIGNAL), DISTURBED)
