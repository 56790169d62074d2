from typing import Any

from apps.core import plots

ROW_NAMES = {
    "model": "This model",
    "network": "Its network alone",
    "forest": "Its forest alone",
    "neighbours": "Its nearest neighbours alone",
    "water": "Baseline: plain water",
}


def report_of(metrics: dict[str, Any]) -> dict[str, Any]:
    """The context of imaging/report.html."""
    rows = [(name, metrics["rows"][key]) for key, name in ROW_NAMES.items() if key in metrics["rows"]]
    curves = [
        plots.line(name, row["bins"]["centre_hu"], row["bins"]["mae_hu"], style)
        for style, (name, row) in enumerate(rows)
        if "bins" in row
    ]
    return metrics | {"rows": rows, "figure": curves and plots.figure(curves, "True HU, in bins of 20", "MAE (HU)")}
