"""How long work tells of its progress."""

from collections.abc import Callable

Progress = Callable[[float, str], None]
"""Takes the share done and what is being done. It raises to cancel."""


def part_of(progress: Progress, start: float, end: float) -> Progress:
    """Progress for a step that takes up the stretch from `start` to `end` of the whole."""
    return lambda done, doing: progress(start + done * (end - start), doing)


def step_of(progress: Progress, step: int, steps: int, title: str) -> Progress:
    """Progress for one of several equal steps, under its title."""
    return lambda done, doing: progress((step + done) / steps, f"{title}: {doing}" if doing else title)
