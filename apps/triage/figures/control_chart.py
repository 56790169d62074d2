"""An instrument's reference checks over time."""

from collections.abc import Sequence

from django.utils import timezone

from apps.core import plots
from apps.core.plots import Figure
from apps.triage.models import ReferenceCheck

MARKS = {True: ("In control", plots.BLUE, "circle"), False: ("Out of control", plots.RED, "triangle-up")}


def control_chart(checks: Sequence[ReferenceCheck]) -> Figure:
    """Takes measured checks, oldest first. Each is drawn against the limit that it was judged by."""
    times = [timezone.localtime(check.measured_at).strftime("%Y-%m-%d %H:%M:%S") for check in checks]
    limits = [
        {
            "type": "scatter",
            "mode": "lines+markers",
            "name": "Limit",
            "showlegend": side > 0,
            "x": times,
            "y": plots.numbers([100 * side * check.limit for check in checks]),
            "line": {"color": plots.GREY, "dash": "dash", "shape": "hv", "width": 1.5},
            "marker": {"symbol": "line-ew-open", "size": 16},
        }
        for side in (1, -1)
    ]
    readings = [
        {
            "type": "scatter",
            "mode": "markers",
            "name": name,
            "x": [time for time, check in zip(times, checks, strict=True) if check.in_control == verdict],
            "y": plots.numbers([100 * (check.drift or 0) for check in checks if check.in_control == verdict]),
            "marker": {"size": 11, "color": colour, "symbol": symbol},
        }
        for verdict, (name, colour, symbol) in MARKS.items()
    ]
    return plots.figure([*limits, *readings], "Measured", "Drift (%)", xaxis={"type": "date"})
