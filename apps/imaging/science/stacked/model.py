"""Prediction: three base learners, and a linear blend of their answers."""

import numpy as np

from apps.core.errors import InputError
from apps.core.progress import Progress
from apps.imaging.science.method import Arrays
from apps.imaging.science.metrics import HIGHEST_HU, LOWEST_HU
from apps.imaging.science.preparation import Prepared
from apps.imaging.science.stacked import forest, neighbours, network
from apps.imaging.science.stacked.features import describe, feature_count
from apps.imaging.science.stacked.sections import cut
from apps.imaging.science.stacked.stored import checked, require
from apps.imaging.science.volume import AIR_HU

LEARNERS = {"network": network, "forest": forest, "neighbours": neighbours}
VOXELS_AT_ONCE = 4096


def standardise(features: np.ndarray, scaling: np.ndarray) -> np.ndarray:
    """Clipping to the range seen in training keeps the network from extrapolating."""
    lowest, highest, mean, gain = scaling
    standard = np.clip(features, lowest, highest, order="C")
    standard -= mean
    standard *= gain
    return standard


class FirstLevel:
    def __init__(self, arrays: Arrays, features: int) -> None:
        self.predictors = [learner.Predictor(arrays, features) for learner in LEARNERS.values()]

    def __call__(self, standard: np.ndarray) -> np.ndarray:
        """HU as [voxel, learner]."""
        batches = np.split(standard, range(VOXELS_AT_ONCE, len(standard), VOXELS_AT_ONCE))
        answers = np.vstack([np.column_stack([answer(batch) for answer in self.predictors]) for batch in batches])
        return np.clip(np.nan_to_num(answers), LOWEST_HU, HIGHEST_HU)


class _Stack:
    def __init__(self, arrays: Arrays) -> None:
        self.channels = int(checked(arrays, "channels", np.int32, 1)[0])
        require(self.channels in (1, 2), "channels")
        self.axes = checked(arrays, "axes", np.int32, range(1, 4)).tolist()
        require(set(self.axes) <= {0, 1, 2}, "axes")
        self.scaling = checked(arrays, "scaling", np.float32, 4, feature_count(self.channels))
        self.blend = checked(arrays, "blend", np.float32, len(LEARNERS) + 1)
        self.first_level = FirstLevel(arrays, feature_count(self.channels))


def channel_count(arrays: Arrays) -> int:
    return _Stack(arrays).channels


def predict(arrays: Arrays, prepared: Prepared, progress: Progress) -> Arrays:
    stack = _Stack(arrays)
    if len(prepared.channels) != stack.channels:
        raise InputError(f"This model takes {'a T1 with a T2' if stack.channels == 2 else 'a T1 alone'}.")
    maps = np.full((1 + len(LEARNERS), *prepared.outline.shape), AIR_HU, np.float32)
    sections = cut(prepared.outline, stack.axes)
    for done, section in enumerate(sections):
        progress(done / len(sections), "Predicting HU")
        features = describe(section, section.of(prepared.channels), section.of(prepared.outline), section.chosen)
        answers = stack.first_level(standardise(features, stack.scaling))
        blended = np.clip(answers @ stack.blend[:-1] + stack.blend[-1], LOWEST_HU, HIGHEST_HU)
        section.of(maps)[:, section.chosen] = np.vstack([blended, answers.T])
    return dict(zip(("hu", *LEARNERS), maps, strict=True))
