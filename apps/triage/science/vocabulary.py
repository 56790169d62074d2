"""The words in which triage results are given."""

from enum import StrEnum


class Label(StrEnum):
    VALID = "valid"
    NO_SIGNAL = "no_signal"
    DISTURBED = "disturbed"


class Decision(StrEnum):
    ABOVE = "above_threshold"
    BELOW = "below_threshold"
    BORDERLINE = "borderline"
    NOT_MEASURED = "not_measured"


class Method(StrEnum):
    TEMPLATE_FIT = "template_fit"
    PAPER = "svm_ga_bp"


LABELS = tuple(Label)
VALID, NO_SIGNAL, DISTURBED = range(3)
"""In arrays, a label is its index in LABELS."""

_BANDS = (
    (1.0, "under 1 Gy: survival almost certain"),
    (2.0, "1–2 Gy: survival above 90%"),
    (3.5, "2–3.5 Gy: survival probable"),
    (5.5, "3.5–5.5 Gy: about half die"),
)


def severity_band(dose_gy: float) -> str:
    """The prognosis bands of REMM, after Waselenko et al. 2004."""
    return next((band for limit, band in _BANDS if dose_gy < limit), "5.5 Gy or more: death probable")
