"""The third base learner: the median HU of the nearest training voxels.

The search is approximate, and runs along the few directions that best tell tissues apart: an exact
one over all features would take minutes a head.
"""

import numpy as np
from scipy import linalg
from scipy.spatial import KDTree

from apps.core.progress import Progress
from apps.imaging.science.method import Arrays
from apps.imaging.science.stacked.stored import checked

NEIGHBOURS = 9
DIMENSIONS = 5
REFERENCES = 60_000
SEARCH_SLACK = 2.0
TISSUE_EDGES_HU = (-850, -500, -150, -30, 20, 70, 250, 600, 1000)


def fit(features: np.ndarray, hu: np.ndarray, random: np.random.Generator, effort: float, progress: Progress) -> Arrays:
    progress(0, "Indexing the neighbours")
    rows = random.permutation(len(hu))[:REFERENCES]
    projection = _discriminants(features[rows], np.digitize(hu[rows], TISSUE_EDGES_HU))
    return {
        "neighbours.projection": projection,
        "neighbours.points": features[rows] @ projection,
        "neighbours.hu": hu[rows],
    }


def _discriminants(features: np.ndarray, tissues: np.ndarray) -> np.ndarray:
    tissue_means = np.zeros_like(features)
    for tissue in np.unique(tissues):
        tissue_means[tissues == tissue] = features[tissues == tissue].mean(axis=0)
    within = np.cov((features - tissue_means).T) + 0.01 * np.eye(features.shape[1])
    separations, directions = linalg.eigh(np.cov(tissue_means.T), within)
    weighted = directions * np.maximum(separations, 0) ** 0.25
    return np.ascontiguousarray(weighted[:, -DIMENSIONS:], np.float32)


class Predictor:
    def __init__(self, arrays: Arrays, feature_count: int) -> None:
        self.projection = checked(arrays, "neighbours.projection", np.float32, feature_count, DIMENSIONS)
        points = checked(arrays, "neighbours.points", np.float32, range(1, REFERENCES + 1), DIMENSIONS)
        # A k-d tree cannot split repeated points, and would search them all.
        distinct, rows = np.unique(points, axis=0, return_index=True)
        self.hu = checked(arrays, "neighbours.hu", np.float32, len(points))[rows]
        self.tree = KDTree(distinct, leafsize=16)

    def __call__(self, features: np.ndarray) -> np.ndarray:
        count = min(NEIGHBOURS, len(self.hu))
        _, nearest = self.tree.query(features @ self.projection, count, eps=SEARCH_SLACK)
        return np.sort(self.hu[nearest.reshape(-1, count)])[:, count // 2]
