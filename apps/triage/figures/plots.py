"""The figures of the triage pages."""

from collections.abc import Mapping
from typing import Any

from apps.core import plots
from apps.core.plots import Figure
from apps.triage.models import DECISIONS
from apps.triage.science.dosimeter import AverageFit
from apps.triage.science.spectrum import Spectrum
from apps.triage.science.vocabulary import Decision
from apps.triage.services.census import BIN_GY, LAST_BIN

BAR_STYLES = {
    Decision.ABOVE: (plots.RED, ""),
    Decision.BORDERLINE: (plots.ORANGE, "/"),
    Decision.BELOW: (plots.GREEN, "."),
}


def dose_distribution(counts: Mapping[tuple[str, int], int], threshold_gy: float) -> Figure:
    bars = []
    for decision, (colour, pattern) in BAR_STYLES.items():
        bins = sorted(index for of_decision, index in counts if of_decision == decision)
        bars.append(
            {
                "type": "bar",
                "name": dict(DECISIONS)[decision],
                "x": [(index + 0.5) * BIN_GY for index in bins],
                "y": [counts[decision, index] for index in bins],
                "width": 0.92 * BIN_GY,
                "marker": {"color": colour, "pattern": {"shape": pattern, "fillmode": "overlay", "fgcolor": "#fff"}},
            }
        )
    threshold = {
        "type": "line",
        **{"x0": threshold_gy, "x1": threshold_gy, "y0": 0, "y1": 1, "yref": "paper"},
        "line": {"dash": "dash", "width": 1.5},
        "label": {"text": " Threshold", "textangle": 0, "textposition": "end", "xanchor": "left", "yanchor": "top"},
    }
    title = f"Dose (Gy); {LAST_BIN * BIN_GY:g} Gy and more share the last bar"
    return plots.figure(bars, title, "People", barmode="stack", shapes=[threshold], xaxis={"rangemode": "tozero"})


def predicted_against_given(report: Mapping[str, Any]) -> Figure:
    top = max(report["given_gy"])
    teeth = {
        "type": "scatter",
        "mode": "markers",
        "name": "A held-out tooth",
        "x": report["given_gy"],
        "y": report["predicted_gy"],
        "marker": {"size": 9, "color": plots.BLUE, "opacity": 0.75},
    }
    identity = plots.line("Equal", [0, top], [0, top], style=1, color=plots.GREY)
    return plots.figure([teeth, identity], "Given dose (Gy)", "Predicted dose (Gy)")


def average_with_fit(average: AverageFit) -> Figure:
    traces = [
        plots.line("Average", average.g, average.average, color="#9aa6b4", width=1.2),
        plots.line("Fit", average.g, average.fit),
        plots.line("Radiation signal", average.g, average.radiation, style=1),
        plots.line("Native signal", average.g, average.native, style=2),
    ]
    return plots.figure(traces, "g", "Normalised signal", xaxis={"autorange": "reversed"})


def recorded(spectrum: Spectrum) -> Figure:
    return plots.figure([plots.line("Scan", spectrum.field_mt, spectrum.intensity, width=1)], "Field (mT)", "Intensity")
