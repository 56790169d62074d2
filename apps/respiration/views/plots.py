"""The figures of the breathing pages."""

from collections.abc import Mapping

import numpy as np

from apps.core import plots
from apps.core.plots import Figure
from apps.respiration.science.trace import Trace

AXIS_NAMES = {1: ["Amplitude"], 3: ["SI", "AP", "LR"]}
MOST_POINTS_IN_PATH = 3000


def trace_plot(trace: Trace) -> Figure:
    """Three axes are each centred, since a tracker's origin may lie half a metre away."""
    centre = np.median(trace.position, axis=0) if trace.axes > 1 else 0
    position = np.where(trace.tracked[:, None], trace.position - centre, np.nan)
    lines = [
        plots.line(name, trace.time_s, position[:, axis], axis, width=1.3)
        for axis, name in enumerate(AXIS_NAMES[trace.axes])
    ]
    y_title = "mm from each axis's median" if trace.axes > 1 else "mm"
    return plots.figure(lines, "Time (s)", y_title, xaxis={"range": [0, float(trace.time_s[-1])]})


def column_plot(values: np.ndarray) -> Figure:
    return plots.figure([plots.line("", np.arange(len(values)), values, width=1.2)], "Row", "")


def forecast_against_truth(arrays: Mapping[str, np.ndarray]) -> list[tuple[str, Figure]]:
    figures = []
    for axis, name in enumerate(AXIS_NAMES[arrays["truth"].shape[1]]):
        truth = plots.line("Truth", arrays["target_s"], arrays["truth"][:, axis])
        forecast = plots.line("Forecast", arrays["target_s"], arrays["forecast"][:, axis], 1, dash="dot")
        figures.append((name, plots.figure([truth, forecast], "Time (s)", f"{name} (mm)")))
    return figures


def error_over_time(arrays: Mapping[str, np.ndarray]) -> Figure:
    times, error = arrays["target_s"], np.linalg.norm(arrays["forecast"] - arrays["truth"], axis=1)
    unreliable = np.where(arrays["reliable"], np.nan, 0)
    lines = [
        plots.line("Error", times, error, width=1.2),
        plots.line("95% radius", times, arrays["radius_mm"], 1),
        plots.line("Marked unreliable", times, unreliable, color=plots.RED, width=9),
    ]
    return plots.figure(lines, "Time (s)", "mm")


def path(arrays: Mapping[str, np.ndarray]) -> Figure:
    lines = []
    for style, name in enumerate(("truth", "forecast")):
        si, ap, lr = (plots.numbers(axis) for axis in arrays[name][-MOST_POINTS_IN_PATH:].T)
        stroke = {"color": plots.PALETTE[style], "dash": plots.DASHES[style], "width": 3}
        lines.append(
            {"type": "scatter3d", "mode": "lines", "name": name.title(), "x": lr, "y": ap, "z": si, "line": stroke}
        )
    titles = {
        f"{axis}axis": {"title": {"text": f"{name} (mm)"}, "nticks": 4}
        for axis, name in zip("zyx", AXIS_NAMES[3], strict=True)
    }
    scene = titles | {"aspectmode": "cube", "camera": {"eye": {"x": 1.7, "y": 1.7, "z": 0.9}}}
    return plots.figure(lines, "", "", scene=scene, margin={"l": 0, "r": 0, "t": 0, "b": 0})
