"""Plotly figures as plain dictionaries, in one theme. Traces differ by dash or symbol as well as by colour."""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike

Figure = dict[str, Any]
Trace = dict[str, Any]

BLUE, ORANGE, GREEN, RED, PURPLE, GREY = "#0b5cad", "#c96a00", "#1a7f52", "#b3261e", "#7a4ba8", "#6b7683"
PALETTE = [BLUE, ORANGE, GREEN, PURPLE, RED, GREY]
DASHES = ["solid", "dash", "dot", "dashdot", "longdash", "longdashdot"]


def numbers(values: ArrayLike) -> list[float | None]:
    """Six digits are more than a plot shows; a gap stays a gap."""
    return [float(f"{value:.6g}") if np.isfinite(value) else None for value in np.asarray(values, float).tolist()]


def line(name: str, x: ArrayLike, y: ArrayLike, style: int = 0, **appearance: Any) -> Trace:
    stroke = {"color": PALETTE[style % len(PALETTE)], "dash": DASHES[style % len(DASHES)], "width": 1.8} | appearance
    return {"type": "scatter", "mode": "lines", "name": name, "x": numbers(x), "y": numbers(y), "line": stroke}


def figure(traces: list[Trace], x_title: str, y_title: str, **layout: Any) -> Figure:
    axis = {"gridcolor": "#e6eaef", "zerolinecolor": "#c5ccd5", "automargin": True}
    return {
        "data": traces,
        "layout": {
            "font": {"family": "system-ui, sans-serif", "size": 13, "color": "#1c2530"},
            "colorway": PALETTE,
            "margin": {"l": 56, "r": 12, "t": 28, "b": 44},
            "legend": {"orientation": "h", "y": 1.02, "yanchor": "bottom"},
            **layout,
            "xaxis": axis | {"title": {"text": x_title}} | layout.get("xaxis", {}),
            "yaxis": axis | {"title": {"text": y_title}} | layout.get("yaxis", {}),
        },
    }
