"""Draws the pages' figures for a PDF: lines, markers, stacked bars and vertical rules."""

from collections import Counter
from collections.abc import Callable
from typing import Any

from reportlab.graphics.charts.utils import find_good_grid
from reportlab.graphics.shapes import Circle, Drawing, Group, Line, PolyLine, Rect, String
from reportlab.lib.colors import HexColor

from apps.core.pdf import FONT, INK, RULE, WIDTH
from apps.core.plots import Figure, Trace

LEFT, BOTTOM, TOP, RIGHT = 48, 30, 22, 14
DASHES = {"dash": [5, 3], "dot": [1, 2]}
Scale = Callable[[float], float]


def drawn(figure: Figure, height: float = 170) -> Drawing:
    layout, drawing = figure["layout"], Drawing(WIDTH, height)
    points = _points(figure["data"])
    rules = layout.get("shapes", [])
    xs, ys = [x for own in points for x, _, _ in own], [y for own in points for _, *ends in own for y in ends]
    xs += [rule["x0"] for rule in rules] + [0] * (layout["xaxis"].get("rangemode") == "tozero")
    xs += [x + trace["width"] / 2 for trace in figure["data"] if trace["type"] == "bar" for x in trace["x"]]
    ends = (LEFT, WIDTH - RIGHT)[:: -1 if layout["xaxis"].get("autorange") == "reversed" else 1]
    (across, x_ticks), (up, y_ticks) = _axis(xs, *ends), _axis(ys, BOTTOM, height - TOP)

    for tick in x_ticks:
        drawing.add(_label(across(tick), BOTTOM - 11, f"{tick:g}", "middle"))
    for tick in y_ticks:
        drawing.add(Line(LEFT, up(tick), WIDTH - RIGHT, up(tick), strokeColor=HexColor(RULE), strokeWidth=0.4))
        drawing.add(_label(LEFT - 4, up(tick) - 3, f"{tick:g}", "end"))
    drawing.add(_label((LEFT + WIDTH) / 2, 5, layout["xaxis"]["title"]["text"], "middle"))
    upright = (0, 1, -1, 0, 8, (BOTTOM + height - TOP) / 2)
    drawing.add(Group(_label(0, 0, layout["yaxis"]["title"]["text"], "middle"), transform=upright))
    for index, (trace, own) in enumerate(zip(figure["data"], points, strict=True)):
        width = across(trace.get("width", 0)) - across(0)
        drawing.add(_marks(trace, [(across(x), up(low), up(high)) for x, low, high in own], width))
        x, y = LEFT + 115.0 * index, height - 10
        drawing.add(_marks(trace, [(x + 4, y - 3, y + 3), (x + 12, y - 3, y + 3)], 8))
        drawing.add(_label(x + 20, y, trace["name"]))
    for rule in rules:
        x = across(rule["x0"])
        drawing.add(Line(x, BOTTOM, x, height - TOP, strokeDashArray=DASHES["dash"], strokeWidth=0.8))
        drawing.add(_label(x, height - TOP - 9, rule["label"]["text"]))
    return drawing


def _points(traces: list[Trace]) -> list[list[tuple[float, float, float]]]:
    """Each trace's x, foot and y. A bar stands on those before it."""
    stacked: Counter[float] = Counter()
    points: list[list[tuple[float, float, float]]] = []
    for trace in traces:
        pairs = [pair for pair in zip(trace["x"], trace["y"], strict=True) if None not in pair]
        if trace["type"] == "bar":
            points.append([(x, stacked[x], stacked[x] + y) for x, y in pairs])
            stacked.update(dict(pairs))
        else:
            points.append([(x, y, y) for x, y in pairs])
    return points


def _axis(values: list[float], start: float, stop: float) -> tuple[Scale, list[float]]:
    lowest, highest = min(values, default=0), max(values, default=1)
    first, last, step = find_good_grid(lowest, highest if highest > lowest else lowest + 1)
    ticks = [round(first + step * index, 12) for index in range(round((last - first) / step) + 1)]
    return lambda value: start + (value - first) / (last - first) * (stop - start), ticks


def _marks(trace: Trace, points: list[tuple[float, float, float]], bar_width: float) -> Group:
    look = trace.get("line") or trace["marker"]
    colour = HexColor(look["color"])
    if trace["type"] == "bar":
        fill: dict[str, Any] = {"fillColor": colour, "strokeColor": None}
        return Group(*(Rect(x - bar_width / 2, low, bar_width, high - low, **fill) for x, low, high in points))
    if trace["mode"] == "markers":
        return Group(*(Circle(x, y, 2, fillColor=colour, strokeColor=None) for x, _, y in points))
    path = [coordinate for x, _, y in points for coordinate in (x, y)]
    return Group(PolyLine(path, strokeColor=colour, strokeWidth=0.9, strokeDashArray=DASHES.get(look["dash"])))


def _label(x: float, y: float, words: str, anchor: str = "start") -> String:
    return String(x, y, words, fontName=FONT, fontSize=8, fillColor=HexColor(INK), textAnchor=anchor)
