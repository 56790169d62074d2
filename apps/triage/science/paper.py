"""The pipeline of Xiong et al. 2024: a g axis, PCA and an SVM to screen, and a network for the dose."""

from dataclasses import dataclass

import numpy as np

from apps.learning.science.network import Network
from apps.triage.science.spectrum import MT_PER_GHZ
from apps.triage.science.sweeps import Sweeps
from apps.triage.science.vocabulary import LABELS

POINTS = 860
GAMMA = 1 / POINTS


def on_g_axis(sweeps: Sweeps, g_edges: np.ndarray, scale: np.ndarray) -> np.ndarray:
    stretch = MT_PER_GHZ * np.nan_to_num(sweeps.frequency_ghz, nan=1.0)
    cells = sweeps.cells(1 / g_edges, np.zeros_like(stretch), stretch)
    return (cells / np.where(scale > 0, scale, 1.0)[:, None]).astype(np.float32)


@dataclass(frozen=True)
class Svm:
    """One-against-one voting on principal components, with a column of `weights` for each pair of labels."""

    components: np.ndarray
    support: np.ndarray
    weights: np.ndarray
    intercepts: np.ndarray
    pairs: np.ndarray

    def labels(self, standardised: np.ndarray) -> np.ndarray:
        scores = standardised @ self.components
        distances = np.square(scores).sum(axis=1)[:, None] - 2 * scores @ self.support.T
        distances += np.einsum("ij,ij->i", self.support, self.support)
        margins = np.exp(-GAMMA * distances.clip(0, 50 / GAMMA)) @ self.weights + self.intercepts
        winners = np.where(margins > 0, self.pairs[:, 0], self.pairs[:, 1])
        return (winners[:, :, None] == np.arange(len(LABELS))).sum(axis=1).argmax(axis=1)


@dataclass(frozen=True)
class Paper:
    g_edges: np.ndarray
    mean: np.ndarray
    deviation: np.ndarray
    svm: Svm
    network: Network
    """From a standardised spectrum to the dose in a tooth of the reference volume."""

    def read(self, spectra: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The label of each spectrum on the g axis, and its first-layer pre-activations."""
        standardised = (spectra - self.mean) / self.deviation
        return self.svm.labels(standardised), self.network.preactivations(standardised)

    def scan_doses(self, preactivations: np.ndarray) -> np.ndarray:
        """A dose for each scan, moved so that their mean is the dose of the averaged spectrum."""
        single = self.network.outputs(preactivations)[:, 0]
        return single - single.mean() + self.network.outputs(preactivations.mean(axis=0))[0]
