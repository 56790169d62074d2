"""Learning the marker, the line shapes and the noise of an instrument from its own calibration."""

from dataclasses import dataclass

import numpy as np
from scipy.fft import dct
from scipy.ndimage import gaussian_filter1d, uniform_filter1d

from apps.core.errors import InputError
from apps.triage.science.template import CELL_MT, NATIVE, RADIATION, SEARCH_CELLS, Aligner, Fit, Template
from apps.triage.science.training.dataset import Dataset
from apps.triage.science.vocabulary import DISTURBED

TOOTH_HALF_WIDTH_MT = 2.3
TOOTH_CORE_MT = 1.0
WIDEST_OFFSET_MT = 7.0
MARKER_CORRELATION = 0.7
NATIVE_SHOWS_BELOW_GY = 2.0
ALIGNMENT_DOSES_GY = (0.0, 0.5, 1.0, 2.0, 4.0, 8.0, 20.0)
PATTERN_SIZE_SPREAD = 0.25
_SHIFTS_MT = np.arange(-SEARCH_CELLS, SEARCH_CELLS + 1) * CELL_MT


@dataclass(frozen=True)
class Window:
    """The cells that are fitted, and which of them hold the tooth's lines."""

    edges_mt: np.ndarray
    tooth_mt: float

    @property
    def field_mt(self) -> np.ndarray:
        return self.edges_mt[:-1] + CELL_MT / 2

    @property
    def tooth(self) -> np.ndarray:
        return np.clip((TOOTH_HALF_WIDTH_MT - np.abs(self.field_mt - self.tooth_mt)) / 0.4 + 0.5, 0, 1)

    @property
    def baselines(self) -> np.ndarray:
        return np.linalg.qr(np.vander(self.field_mt, 3, increasing=True))[0].T

    def without_baseline(self, spectra: np.ndarray) -> np.ndarray:
        return spectra - spectra @ self.baselines.T @ self.baselines

    def outer_lines(self, spectra: np.ndarray) -> np.ndarray:
        spectra = self.without_baseline(spectra) * (1 - self.tooth)
        return (spectra - gaussian_filter1d(spectra, 0.4 / CELL_MT, axis=-1)) * (1 - self.tooth)

    def filters(self, patterns: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The edges of the cells searched, and each pattern at each shift over them."""
        cells, shifts = patterns.shape[1], len(_SHIFTS_MT)
        filters = np.zeros((cells + shifts - 1, len(patterns), shifts))
        for shift in range(shifts):
            filters[shift : shift + cells, :, shift] = patterns.T
        edges_mt = self.edges_mt[0] + (np.arange(cells + shifts) - SEARCH_CELLS) * CELL_MT
        return edges_mt, filters.reshape(len(filters), -1)


def fit_all(template: Template, dataset: Dataset) -> Fit:
    fits = [template.fit(block) for block in dataset.blocks]
    spectra, amplitudes, scale = zip(*((fit.spectra, fit.amplitudes, fit.scale) for fit in fits), strict=True)
    return Fit(np.concatenate(spectra), np.concatenate(amplitudes), np.concatenate(scale))


def find_window(dataset: Dataset) -> Window:
    """The tooth's lines are where the signal grows with the dose."""
    start = max(np.median(dataset.each(lambda block: block.start_mt - block.centre_mt)), -WIDEST_OFFSET_MT)
    stop = min(np.median(dataset.each(lambda block: block.stop_mt - block.centre_mt)), WIDEST_OFFSET_MT)
    if start > -TOOTH_CORE_MT or stop < TOOTH_CORE_MT:
        raise InputError(
            "The sweeps do not cover the tooth's signal near g = 2.002. Check the frequency and field unit."
        )
    window = Window(np.arange(start + 0.1, stop - 0.1, CELL_MT), 0.0)
    valid = dataset.valid
    spectra = window.without_baseline((_cells(dataset, window) / _gains(dataset)[:, None])[valid])
    growth = gaussian_filter1d(np.polyfit(dataset.dose_gy[valid], spectra, 1)[0], 2)
    weights = growth**4 * (np.abs(window.field_mt - 0.3) < 2.5)
    # The native line lies a little below the radiation signal's centre.
    return Window(window.edges_mt, float(np.average(window.field_mt, weights=weights)) - 0.2)


def _find_marker(dataset: Dataset, window: Window, chosen: np.ndarray) -> np.ndarray | None:
    """The pattern, of either sign, that clean scans share outside the tooth's lines."""
    clean = chosen & (dataset.label != DISTURBED)
    if (1 - window.tooth).sum() * CELL_MT < 1.5:
        return None
    lines = _unit_length(window.outer_lines(_cells(dataset, window)[clean]))
    pattern = lines[(lines @ lines.mean(axis=0)).argmax()]
    for _ in range(2):
        aligner = _marker_aligner(window, pattern)
        lines = _unit_length(window.outer_lines(_cells(dataset, window, aligner)[clean]))
        pattern = _unit_length(lines.mean(axis=0))
    return pattern if np.median(lines @ pattern) > MARKER_CORRELATION else None


def learn_template(dataset: Dataset, window: Window, chosen: np.ndarray) -> Template:
    """From the valid scans among those chosen."""
    valid = chosen & dataset.valid
    marker = _find_marker(dataset, window, chosen)
    core_mt = window.tooth_mt + np.array([-TOOTH_CORE_MT, TOOTH_CORE_MT])
    if marker is None:
        return _learn_without_marker(dataset, window, valid, core_mt)
    aligner = _marker_aligner(window, marker)
    spectra = _cells(dataset, window, aligner)
    scale = window.outer_lines(spectra) @ marker
    valid &= scale > 0.1 * np.quantile(scale[valid] / _gains(dataset)[valid], 0.5) * _gains(dataset)
    shapes, estimator = _learn_shapes(spectra[valid] / scale[valid, None], dataset, valid, window, has_marker=True)
    lines_mt = np.concatenate((core_mt, window.field_mt[np.abs(marker) > 0.6 * np.abs(marker).max()]))
    # A sweep that ends just inside a line's last lobe still shows the line.
    covered_mt = np.array([lines_mt.min() + 0.1, lines_mt.max() - 0.1])
    return Template(window.edges_mt, covered_mt, True, aligner, shapes, estimator)


def _learn_without_marker(dataset: Dataset, window: Window, valid: np.ndarray, core_mt: np.ndarray) -> Template:
    """Scans are aligned on the tooth's own lines, as far as their strength outweighs the usual small shift."""
    if not dataset.acquisition.has_gain:
        raise InputError("These scans show no marker lines and do not all record a receiver gain, so have no scale.")
    gains = _gains(dataset)
    strong = valid & (dataset.dose_gy >= np.median(dataset.dose_gy[valid]))
    spectra = _cells(dataset, window) / gains[:, None]
    aligner, usual_shift_mt = None, 0.2
    for _ in range(3):
        if aligner:
            # Weak scans stay as recorded: aligned on noise, they would drag the native line along with them.
            spectra[strong] = (_cells(dataset, window, aligner) / gains[:, None])[strong]
            usual_shift_mt = max(float(dataset.each(aligner.shifts_mt)[strong].std()), 0.03)
        shapes, estimator = _learn_shapes(spectra[valid], dataset, valid, window, has_marker=False)
        residuals = spectra[valid] - spectra[valid] @ estimator @ shapes
        aligner = _tooth_aligner(window, shapes, residuals, usual_shift_mt)
    assert aligner
    return Template(window.edges_mt, core_mt, False, aligner, shapes, estimator)


def _marker_aligner(window: Window, marker: np.ndarray) -> Aligner:
    return Aligner(*window.filters(marker[None]), np.zeros(1), np.zeros(1), np.zeros((1, len(_SHIFTS_MT))))


def _tooth_aligner(window: Window, shapes: np.ndarray, residuals: np.ndarray, usual_shift_mt: float) -> Aligner:
    """Each dose's pattern is held to about its own size, or a shifted native line would pass for a radiation signal."""
    patterns = window.without_baseline(shapes[NATIVE] + np.outer(ALIGNMENT_DOSES_GY, shapes[RADIATION]))
    # The fit has taken the noise out from under the lines, so it is measured beside them.
    noise = np.std([np.roll(residuals, lag, axis=1) @ patterns.T for lag in (-50, 50)], axis=(0, 1))[:, None]
    expected = np.square(patterns).sum(axis=1, keepdims=True) / noise
    firmness = 1 / (1 + (PATTERN_SIZE_SPREAD * expected) ** 2)
    penalties = 2.5 * np.log1p((_SHIFTS_MT / usual_shift_mt) ** 2 / 4) - np.log(firmness) / 2
    return Aligner(*window.filters(patterns / noise), expected, firmness, penalties)


def _learn_shapes(
    spectra: np.ndarray, dataset: Dataset, valid: np.ndarray, window: Window, *, has_marker: bool
) -> tuple[np.ndarray, np.ndarray]:
    dose_gy, size, tooth = dataset.dose_gy[valid], dataset.size[valid], dataset.tooth[valid]
    design = np.column_stack((dose_gy * size, np.ones_like(size)))
    # The weak teeth show the native line best: in the strong ones, any change of shape outweighs it.
    precision = 1 / np.hypot(NATIVE_SHOWS_BELOW_GY, dose_gy)[:, None]
    common = np.linalg.lstsq(design * precision, spectra * precision, rcond=None)[0][1]
    growth = design[:, 0] @ (spectra - common) / np.square(design[:, 0]).sum()
    growth, common = (_levelled(shape, window) for shape in (growth, common))
    radiation = window.tooth * growth + (1 - window.tooth) * gaussian_filter1d(growth, 0.4 / CELL_MT)
    native = window.tooth * gaussian_filter1d(common, 0.06 / CELL_MT)
    others = list(window.baselines)
    if has_marker:
        marker = (1 - window.tooth) * common
        others += [marker, np.gradient(marker)]
    # The native line's position differs between teeth, which would otherwise read as a dose.
    native_shift = _unit_length(gaussian_filter1d(native, 0.09 / CELL_MT, order=1))
    shapes = np.array([radiation, native, *others, native_shift])
    estimator = _whitened_estimator(shapes, spectra)

    # Regression finds the plane of the two lines well, but not their directions in it, because teeth differ in
    # sensitivity. Weighting each tooth by its expected error settles that.
    amplitudes = (spectra @ estimator)[:, :2] / size[:, None]
    counts = np.bincount(tooth)[tooth]
    weights = 1 / np.sqrt(counts * (0.15**2 + (0.12 * dose_gy) ** 2))
    mixing = np.array([np.polyfit(dose_gy, amplitudes[:, RADIATION], 1, w=weights), np.zeros(2)])
    mixing[NATIVE] = np.polyfit(dose_gy, amplitudes[:, NATIVE], 1, w=1 / np.sqrt(counts))
    shapes[:2] = mixing.T @ shapes[:2]
    return shapes, _whitened_estimator(shapes, spectra)


def _levelled(shape: np.ndarray, window: Window) -> np.ndarray:
    """Without the straight baseline through the cells that hold no line."""
    quiet = np.abs(window.field_mt - window.tooth_mt) >= min(2.0, np.ptp(window.field_mt) / 2.5)
    for _ in range(3):
        shape = shape - np.polyval(np.polyfit(window.field_mt[quiet], shape[quiet], 1), window.field_mt)
        quiet &= np.abs(shape) <= np.quantile(np.abs(shape[quiet]), 0.8)
    return shape


def _whitened_estimator(shapes: np.ndarray, spectra: np.ndarray) -> np.ndarray:
    """Generalised least squares under the noise spectrum of the residuals, since drift makes noise far from white."""
    residuals = spectra - spectra @ np.linalg.pinv(shapes) @ shapes
    cosines = dct(np.eye(shapes.shape[1]), norm="ortho", axis=0)
    basis = np.linalg.qr(shapes.T)[0]
    unfitted = 1 - np.square(cosines @ basis).sum(axis=1)
    power = uniform_filter1d(np.square(residuals @ cosines.T).mean(axis=0), 5) / uniform_filter1d(unfitted, 5)
    # The finest detail depends on the sampling, which other scans need not share.
    whiten = cosines / np.sqrt(np.maximum(power, np.median(power[: len(power) // 3])) + 1e-300)[:, None]
    return whiten.T @ np.linalg.pinv(shapes @ whiten.T)


def _gains(dataset: Dataset) -> np.ndarray:
    return dataset.each(lambda block: block.gain) if dataset.acquisition.has_gain else np.ones(len(dataset.label))


def _cells(dataset: Dataset, window: Window, aligner: Aligner | None = None) -> np.ndarray:
    return dataset.each(
        lambda block: block.cells(window.edges_mt, block.centre_mt + (aligner.shifts_mt(block) if aligner else 0))
    )


def _unit_length(vectors: np.ndarray) -> np.ndarray:
    return vectors / (np.linalg.norm(vectors, axis=-1, keepdims=True) + 1e-300)
