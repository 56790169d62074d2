"""The second base learner: a random forest, kept as one table of nodes. Leaves and trees answer with medians."""

import numpy as np
from scipy import ndimage
from sklearn.tree import DecisionTreeRegressor

from apps.core.progress import Progress
from apps.imaging.science.method import Arrays
from apps.imaging.science.stacked.stored import checked, require

TREES = 21
MOST_TREES = 63
DEPTH = 16
VOXELS_PER_TREE = 80_000


def fit(features: np.ndarray, hu: np.ndarray, random: np.random.Generator, effort: float, progress: Progress) -> Arrays:
    count = int(np.clip(TREES * effort, 5, MOST_TREES))
    voxels = min(len(hu), round(VOXELS_PER_TREE * np.clip(effort, 0.05, 1)))
    trees, roots = [], [0]
    for grown in range(count):
        progress(grown / count, "Growing the forest")
        rows = random.integers(len(hu), size=voxels)
        trees.append(_grow(features[rows], hu[rows], int(random.integers(2**31)), roots[-1]))
        roots.append(roots[-1] + len(trees[-1]["forest.hu"]))
    nodes = {name: np.concatenate([tree[name] for tree in trees]) for name in trees[0]}
    return {**nodes, "forest.roots": np.array(roots[:-1], np.int32)}


def _grow(features: np.ndarray, hu: np.ndarray, seed: int, root: int) -> Arrays:
    grower = DecisionTreeRegressor(max_depth=DEPTH, min_samples_leaf=5, max_features=0.15, random_state=seed)
    tree = grower.fit(features, hu).tree_
    nodes, is_leaf = np.arange(tree.node_count), tree.children_left < 0
    leaf_hu = np.zeros(tree.node_count, np.float32)
    leaf_hu[is_leaf] = ndimage.median(hu, grower.apply(features), nodes[is_leaf])
    # A leaf is its own child, so that every voxel can take the same number of steps.
    children = np.where(is_leaf, nodes, [tree.children_left, tree.children_right]).T + root
    return {
        "forest.children": np.ascontiguousarray(children, np.int32),
        "forest.feature": np.where(is_leaf, 0, tree.feature).astype(np.int32),
        "forest.threshold": tree.threshold.astype(np.float32),
        "forest.hu": leaf_hu,
    }


class Predictor:
    def __init__(self, arrays: Arrays, feature_count: int) -> None:
        self.hu = checked(arrays, "forest.hu", np.float32, range(1, 10**7))
        nodes = len(self.hu)
        self.threshold = checked(arrays, "forest.threshold", np.float32, nodes)
        self.feature = _indices(arrays, "forest.feature", feature_count, nodes)
        self.children = _indices(arrays, "forest.children", nodes, nodes, 2).ravel()
        self.roots = _indices(arrays, "forest.roots", nodes, range(1, MOST_TREES + 1))

    def __call__(self, features: np.ndarray) -> np.ndarray:
        values, starts = features.ravel(), np.arange(len(features)) * features.shape[1]
        answers = np.empty((len(features), len(self.roots)), np.float32)
        for tree, root in enumerate(self.roots):
            node = np.full(len(features), root)
            for _ in range(DEPTH):
                goes_right = values.take(starts + self.feature.take(node)) > self.threshold.take(node)
                node = self.children.take(2 * node + goes_right)
            answers[:, tree] = self.hu.take(node)
        return np.sort(answers)[:, len(self.roots) // 2]


def _indices(arrays: Arrays, name: str, limit: int, *shape: int | range) -> np.ndarray:
    indices = checked(arrays, name, np.int32, *shape)
    require(indices.min() >= 0 and indices.max() < limit, name)
    return indices.astype(np.intp)
