"""Training the pipeline of Xiong et al. 2024."""

from dataclasses import replace
from itertools import combinations

import numpy as np
from sklearn.decomposition import PCA
from sklearn.svm import SVC

from apps.learning.science.ga_bp import Recipe, train_network
from apps.learning.science.genetic import EPR_OPERATORS
from apps.triage.science.paper import GAMMA, POINTS, Paper, Svm
from apps.triage.science.spectrum import MT_PER_GHZ
from apps.triage.science.training.dataset import Dataset
from apps.triage.science.vocabulary import VALID

COMPONENTS = 121
RECIPE = Recipe(hidden=32, operators=EPR_OPERATORS, learning_rate=0.05, l2=0.01, tolerance=0.01, fitness_rows=48)


def common_g_edges(dataset: Dataset) -> np.ndarray:
    first = np.median(dataset.each(lambda block: block.frequency_ghz / block.start_mt))
    last = np.median(dataset.each(lambda block: block.frequency_ghz / block.stop_mt))
    return MT_PER_GHZ * np.linspace(first, last, POINTS + 1)


def learn_paper(
    dataset: Dataset, g_edges: np.ndarray, spectra: np.ndarray, chosen: np.ndarray, seed: int, recipe: Recipe = RECIPE
) -> Paper:
    spectra, labels = spectra[chosen], dataset.label[chosen]
    mean, deviation = spectra.mean(axis=0), spectra.std(axis=0, dtype=float).astype(np.float32)
    deviation[deviation == 0] = 1
    standardised = (spectra - mean) / deviation

    valid = dataset.valid[chosen]
    signal_gy = (dataset.dose_gy * dataset.size)[chosen][valid]
    centre, spread = float(signal_gy.mean()), float(signal_gy.std())
    # Disturbed scans set the standardisation, which leaves the valid ones too small for the network.
    middle, size = standardised[valid].mean(axis=0), float(standardised[valid].var(axis=0).mean() ** 0.5)
    trained = train_network((standardised[valid] - middle) / size, (signal_gy - centre) / spread, recipe, seed).network
    network = replace(
        trained,
        hidden_weights=trained.hidden_weights / size,
        hidden_biases=trained.preactivations(-middle / size),
        output_weights=trained.output_weights * spread,
        output_biases=trained.output_biases * spread + centre,
    )
    return Paper(g_edges, mean, deviation, learn_svm(standardised, labels, seed), network)


def learn_svm(standardised: np.ndarray, labels: np.ndarray, seed: int) -> Svm:
    pca = PCA(min(COMPONENTS, len(labels)), svd_solver="randomized", iterated_power=3, random_state=seed)
    components = pca.fit(standardised).components_.T
    scores = standardised @ components
    classes = np.unique(labels)
    if len(classes) == 1:
        return Svm(components, scores[:1], np.zeros((1, 1), np.float32), np.ones(1), np.array([[VALID, VALID]]))
    svc = SVC(C=1, gamma=GAMMA).fit(scores, labels)
    owner = np.repeat(np.arange(len(classes)), svc.n_support_)
    pairs = list(combinations(range(len(classes)), 2))
    weights = np.column_stack(
        [svc.dual_coef_[b - 1] * (owner == a) + svc.dual_coef_[a] * (owner == b) for a, b in pairs]
    )
    # scikit-learn reverses the sign when there are only two classes.
    sign = -1 if len(classes) == 2 else 1
    support, weights = svc.support_vectors_.astype(np.float32), (sign * weights).astype(np.float32)
    return Svm(components, support, weights, sign * svc.intercept_, classes[np.array(pairs)])
