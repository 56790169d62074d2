"""Plotly figures as plain dictionaries, in one theme. Traces differ by dash or symbol as well as by colour."""

import math
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

Figure = dict[str, Any]
Trace = dict[str, Any]

BLUE, ORANGE, GREEN, RED, PURPLE, GREY = "#0b5cad", "#c96a00", "#1a7f52", "#b3261e", "#7a4ba8", "#6b7683"
MOST_POINTS = 10_000
PALETTE = [BLUE, ORANGE, GREEN, PURPLE, RED, GREY]
DASHES = ["solid", "dash", "dot", "dashdot", "longdash", "longdashdot"]


def numbers(values: ArrayLike) -> list[float | None]:
    """Six digits are more than a plot shows; a gap stays a gap."""
    return [float(f"{value:.6g}") if math.isfinite(value) else None for value in np.asarray(values, float).tolist()]


def thinned(x: np.ndarray, y: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Keeps the lowest and the highest point of each stretch, so that a long curve loses no peak."""
    stretch = -(-2 * len(y) // MOST_POINTS)
    if stretch <= 2:
        return x, y
    blocks = np.pad(y, (0, -len(y) % stretch), "edge").reshape(-1, stretch)
    kept = np.sort([blocks.argmin(axis=1), blocks.argmax(axis=1)], axis=0).T + stretch * np.arange(len(blocks))[:, None]
    return x[kept.ravel()], y[kept.ravel()]


def line(name: str, x: ArrayLike, y: ArrayLike, style: int = 0, **appearance: Any) -> Trace:
    x, y = thinned(np.asarray(x), np.asarray(y, float))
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
