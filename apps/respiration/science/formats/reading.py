"""What a file or a video gives, and the bounds that both keep."""

from dataclasses import dataclass

from apps.core.errors import InputError
from apps.respiration.science.trace import Trace

MIN_SAMPLES = 10
MIN_RATE_HZ, MAX_RATE_HZ = 0.5, 2000


@dataclass(frozen=True, slots=True)
class Reading:
    trace: Trace
    notes: list[str]
    """What was dropped, repaired or assumed."""
    lead_s: float = 0.0
    """How long the file ran before its first position, which is the trace's time 0."""


def check_given_rate(rate_hz: float | None) -> None:
    if rate_hz is not None and not MIN_RATE_HZ <= rate_hz <= MAX_RATE_HZ:
        raise InputError(f"The rate must lie between {MIN_RATE_HZ} and {MAX_RATE_HZ} Hz.", ["rate_hz"])
