"""Fits the blend on patients that the base learners did not see, then fits the base learners on everyone."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from apps.core.errors import InputError
from apps.core.progress import Progress, part_of
from apps.imaging.science.method import Arrays, Checkpoints
from apps.imaging.science.metrics import HIGHEST_HU, LOWEST_HU
from apps.imaging.science.preparation import Example
from apps.imaging.science.stacked.features import describe
from apps.imaging.science.stacked.model import LEARNERS, FirstLevel, standardise
from apps.imaging.science.stacked.sections import cut

VOXELS = 600_000
SECTIONS = 600
FEWEST_SECTIONS_PER_EXAMPLE = 6
BLEND_SHARE = 0.25
BLEND_VOXELS = 100_000
BLEND_EFFORT = 0.5


@dataclass(frozen=True, slots=True)
class _Sample:
    features: np.ndarray
    hu: np.ndarray
    patient: np.ndarray
    axes: list[int]


def fit(
    examples: Sequence[Example], *, seed: int, progress: Progress, checkpoints: Checkpoints, effort: float = 1.0
) -> Arrays:
    usable = [example for example in examples if (example.prepared.outline & example.known).any()]
    if len({example.patient for example in usable}) < 2:
        raise InputError("Stacking needs at least two patients: one for the base learners and another to blend them.")
    if len({len(example.prepared.channels) for example in usable}) > 1:
        raise InputError("Either every pair or none must have a T2.")
    sample = _draw(usable, np.random.default_rng([seed, 0]), effort, part_of(progress, 0, 0.1))
    scaling = _scaling(sample.features)
    features = standardise(sample.features, scaling)
    arrays = {
        "channels": np.array([len(usable[0].prepared.channels)], np.int32),
        "axes": np.array(sample.axes, np.int32),
        "scaling": scaling,
        **(checkpoints.load() or {}),
    }
    if "blend" not in arrays:
        random = np.random.default_rng([seed, 1])
        arrays["blend"] = _fit_blend(features, sample, random, effort * BLEND_EFFORT, part_of(progress, 0.1, 0.4))
        checkpoints.save(dict(arrays))
    for turn, (name, learner) in enumerate(LEARNERS.items()):
        if not any(key.startswith(f"{name}.") for key in arrays):
            random = np.random.default_rng([seed, 2, turn])
            arrays |= learner.fit(features, sample.hu, random, effort, _turn(part_of(progress, 0.4, 1), turn))
            checkpoints.save(dict(arrays))
    return arrays


def _turn(progress: Progress, turn: int) -> Progress:
    return part_of(progress, turn / len(LEARNERS), (turn + 1) / len(LEARNERS))


def _draw(examples: Sequence[Example], random: np.random.Generator, effort: float, progress: Progress) -> _Sample:
    """Voxels from random sections, each with its contrast varied as between scanners. Patients count equally."""
    examples_of = Counter(example.patient for example in examples)
    patients, scale = sorted(examples_of), min(effort, 1)
    count = max(round(SECTIONS * scale / len(examples)), FEWEST_SECTIONS_PER_EXAMPLE)
    parts, axes = [], set()
    for done, example in enumerate(examples):
        prepared = example.prepared
        sections = cut(prepared.outline)
        candidates = [section.chosen & section.of(example.known) for section in sections]
        sizes = np.array([voxels.sum() for voxels in candidates])
        quota = max(VOXELS * scale / (len(patients) * examples_of[example.patient] * count), 50)
        for drawn in random.choice(len(sections), count, p=sizes / sizes.sum()):
            progress(done / len(examples), "Describing the training voxels")
            section = sections[drawn]
            chosen = np.zeros(section.chosen.shape, bool)
            chosen.flat[random.permutation(np.flatnonzero(candidates[drawn]))[: int(quota)]] = True
            gain, gamma = np.exp(random.normal(0, [0.06, 0.15]))
            images = gain * section.of(prepared.channels) ** gamma
            features = describe(section, images, section.of(prepared.outline), chosen)
            hu = np.clip(section.of(example.hu)[chosen], LOWEST_HU, HIGHEST_HU).astype(np.float32)
            parts.append((features, hu, np.full(len(hu), patients.index(example.patient))))
            axes.add(section.axis)
    features, hu, patient = (np.concatenate(columns) for columns in zip(*parts, strict=True))
    return _Sample(features, hu, patient, sorted(axes))


def _scaling(features: np.ndarray) -> np.ndarray:
    gain = 1 / np.maximum(features.std(axis=0), 1e-3)
    return np.array([features.min(axis=0), features.max(axis=0), features.mean(axis=0), gain], np.float32)


def _fit_blend(
    features: np.ndarray, sample: _Sample, random: np.random.Generator, effort: float, progress: Progress
) -> np.ndarray:
    patients = random.permutation(np.unique(sample.patient))
    unseen = np.isin(sample.patient, patients[: max(round(BLEND_SHARE * len(patients)), 1)])
    arrays: Arrays = {}
    seen_features, seen_hu = features[~unseen], sample.hu[~unseen]
    for turn, learner in enumerate(LEARNERS.values()):
        arrays |= learner.fit(seen_features, seen_hu, random, effort, _turn(progress, turn))
    rows = random.permutation(np.flatnonzero(unseen))[:BLEND_VOXELS]
    return _least_absolute_deviations(FirstLevel(arrays, features.shape[1])(features[rows]), sample.hu[rows])


def _least_absolute_deviations(answers: np.ndarray, hu: np.ndarray) -> np.ndarray:
    """Weights, then an intercept. Least squares would chase the few voxels where bone is taken for air."""
    design = np.column_stack([answers, np.ones(len(hu))])
    weights = np.ones(len(hu))
    for _ in range(30):
        blend = np.linalg.lstsq(design * weights[:, None], hu * weights)[0]
        weights = np.maximum(np.abs(design @ blend - hu), 1) ** -0.5
    return blend.astype(np.float32)
