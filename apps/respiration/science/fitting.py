"""Fitting of a model that serves every horizon and rate."""

from collections.abc import Sequence

import numpy as np

from apps.core.errors import InputError
from apps.core.progress import Progress
from apps.respiration.science.history import History
from apps.respiration.science.methods.base import Arrays
from apps.respiration.science.models import check_label, implementation, labelled
from apps.respiration.science.trace import Trace
from apps.respiration.science.vocabulary import Method

RATES_HZ = (4.5, 112.0)
"""5 to 100 Hz, with room for a jittered clock."""
SHORTEST_FIT_S = 8.0


def check_rate(trace: Trace) -> None:
    if len(trace) < 2:
        raise InputError("A session needs more than one sample.")
    if not RATES_HZ[0] <= trace.rate_hz <= RATES_HZ[1]:
        raise InputError(f"Forecasts need 5 to 100 samples a second; this session has {trace.rate_hz:.3g}.")


def fit(
    method: Method, traces: Sequence[Trace], base: Arrays | None, *, seed: int, progress: Progress
) -> dict[str, np.ndarray]:
    """Fine-tunes `base`. Without one, a pretrained method starts from its shipped weights and the others afresh."""
    for trace in traces:
        check_rate(trace)
    if base is not None:
        check_label(method, base)
    usable_s = sum(len(History.of(trace).teachable_rows()) / trace.rate_hz for trace in traces)
    if usable_s < SHORTEST_FIT_S and method != Method.NO_PREDICTION:
        raise InputError("There is too little to fit on: at least 10 s of tracked motion without gaps are needed.")
    return labelled(method, implementation(method).fit(traces, base, seed, progress))
