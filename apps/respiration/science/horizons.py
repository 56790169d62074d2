"""Every method forecasts a path: the displacement at fixed horizons. Any other horizon is read off that path."""

import numpy as np

from apps.core.errors import InputError

KNOTS_S = np.array([0.05, 0.1, 0.15, 0.2, 0.3, 0.4, 0.5, 0.6, 0.7, 0.8, 0.9, 1.0])
COARSE_KNOTS_S = np.array([0.1, 0.3, 0.5, 0.75, 1.0])
"""For the methods that need a separate model for each horizon."""


def check_horizon(horizon_s: float) -> None:
    if not KNOTS_S[0] <= horizon_s <= KNOTS_S[-1]:
        raise InputError("The horizon must lie between 50 and 1,000 ms.")


def knot_weights(horizon_s: float, knots_s: np.ndarray = KNOTS_S) -> np.ndarray:
    """Cubic interpolation through the four nearest knots, where no displacement at 0 s counts as one."""
    knots = [0.0, *knots_s.tolist()]
    first = min(max(int(np.searchsorted(knots, horizon_s)) - 2, 0), len(knots) - 4)
    nearest = range(first, first + 4)
    weights = np.zeros(len(knots))
    for own in nearest:
        others = [knots[other] for other in nearest if other != own]
        weights[own] = np.prod([(horizon_s - other) / (knots[own] - other) for other in others])
    return weights[1:]


COARSE_TO_KNOTS = np.stack([knot_weights(knot, COARSE_KNOTS_S) for knot in KNOTS_S], axis=1)
