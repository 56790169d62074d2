"""A session's samples, into and out of the database."""

import hashlib
from collections.abc import Iterator, Sequence
from itertools import chain
from typing import Any

import numpy as np

from apps.core.bulk import copy_into, fetch_binary
from apps.core.errors import Conflict
from apps.respiration.models import Segment, Session
from apps.respiration.science.summary import summarise
from apps.respiration.science.trace import Trace


def append(session: Session, trace: Trace) -> None:
    samples = np.column_stack([trace.time_s, trace.tracked, trace.position]).astype("<f8")
    copy_into(Segment, ["session", "samples"], [(session.pk, samples.tobytes())])


def describe(session: Session, trace: Trace) -> None:
    """Saves what follows from a complete trace."""
    session.axis_count, session.summary = trace.axes, summarise(trace)
    session.digest = hashlib.sha256(trace.position[trace.tracked].round(6).tobytes()).hexdigest()
    session.save()


def require_samples(session: Session) -> int:
    """Returns the number of axes."""
    if not session.axis_count:
        raise Conflict(f"{session} has not been read yet. Its page says what it waits for.")
    return session.axis_count


def load(session: Session) -> Trace:
    width = 2 + require_samples(session)
    query = f"SELECT samples FROM {Segment._meta.db_table} WHERE session_id = %s ORDER BY id"
    content = bytearray().join(samples for (samples,) in fetch_binary(query, [session.pk]))
    rows = np.frombuffer(content, "<f8").reshape(-1, width)
    return Trace(rows[:, 0].copy(), rows[:, 2:].copy(), rows[:, 1] > 0)


def rounded_rows(*columns: np.ndarray) -> Iterator[list[float]]:
    """A billionth is finer than any tracker, and hides the noise of binary fractions."""
    table = np.column_stack(columns)
    for start in range(0, len(table), 10_000):
        yield from table[start : start + 10_000].round(9).tolist()


def table(session: Session) -> Iterator[Sequence[Any]]:
    """Lost track is a gap, not a position."""
    trace = load(session)
    return chain(
        [("time_s", *session.columns)], rounded_rows(trace.time_s[trace.tracked], trace.position[trace.tracked])
    )
