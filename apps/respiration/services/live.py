"""One live stream: a forecast for each sample, and the samples kept as a session."""

import math
from typing import Any

import numpy as np
from django.core.exceptions import PermissionDenied
from django.utils import timezone

from apps.accounts import audit
from apps.accounts.models import User
from apps.core.errors import Conflict, InputError
from apps.learning.models import ModelState
from apps.learning.services import arrays_of
from apps.patients.models import Patient
from apps.respiration.models import METHODS, ForecastModel, Session, Source
from apps.respiration.science.streaming import Stream, open_stream
from apps.respiration.science.trace import AXIS_COLUMNS, Trace
from apps.respiration.science.vocabulary import Method
from apps.respiration.services import traces
from apps.respiration.services.sessions import RECORDERS
from apps.respiration.services.training import require_usable

MOST_SAMPLES = 3_000_000
FARTHEST_MM = 1e6
LATEST_S = 1e11
LONGEST_PAUSE_S = 3600


class LiveStream:
    """`answer` touches no database, so that it can run on the event loop. The other methods do."""

    def __init__(
        self,
        user: User,
        patient: Patient,
        horizon_ms: float,
        *,
        model: ForecastModel | None = None,
        simulated: bool = False,
        store: bool = True,
    ) -> None:
        user.require(RECORDERS, patient.team_id)
        simulated = simulated or patient.simulated
        if model:
            require_usable(model, simulated=simulated)
            if model.state != ModelState.APPROVED:
                raise Conflict(f"{model} must be approved before it streams.")
        self.model = model
        self.method = Method(model.method if model else METHODS[0][0])
        self.arrays = arrays_of(model) if model else None
        self.horizon_s, self.store = horizon_ms / 1000, store
        name = f"Live, {timezone.localtime():%Y-%m-%d %H:%M}"
        self.session = Session(
            team_id=patient.team_id,
            patient=patient,
            name=name,
            source=Source.LIVE,
            simulated=simulated,
            created_by=user,
        )
        self.stream: Stream | None = None
        self.opened_s, self.first_time_s, self.last_time_s = math.inf, 0.0, -math.inf
        self.last_position = np.empty(0)
        self.samples = 0
        self.unsaved: list[tuple[float, np.ndarray, bool]] = []

    def answer(self, sample: Any) -> dict[str, Any]:
        time_s, position = self._checked(sample)
        if self.stream is None and position is not None:
            self.stream = open_stream(self.method, self.arrays, self.horizon_s, len(position))
            self.first_time_s, self.session.axis_count = time_s, len(position)
            self.session.lead_s = max(time_s - self.opened_s, 0)
        self.last_time_s, self.opened_s = time_s, min(self.opened_s, time_s)
        answer = {"target_s": time_s + self.horizon_s, "position": None, "radius_mm": None, "reliable": False}
        if self.stream is None:
            return answer | {"reason": "no position yet"}

        forecast = self.stream.step(time_s - self.first_time_s, position)
        self.last_position = self.last_position if position is None else position
        self.samples += 1
        if self.store:
            self.unsaved.append((time_s - self.first_time_s, self.last_position, position is not None))
        values = forecast.position.tolist()
        return answer | {
            "position": values[0] if isinstance(sample["position"], int | float) else values,
            "radius_mm": float(forecast.radius_mm),
            "reliable": bool(forecast.reliable),
            "reason": forecast.reason,
        }

    def _checked(self, sample: Any) -> tuple[float, np.ndarray | None]:
        if not isinstance(sample, dict) or not {"time_s", "position"} <= sample.keys():
            raise InputError("A sample is a JSON object with time_s and position.")
        if self.samples >= MOST_SAMPLES:
            raise InputError(f"One stream may hold {MOST_SAMPLES:,} samples. Open a new one.")
        time_s, given = sample["time_s"], sample["position"]
        if not _is_number(time_s, LATEST_S) or time_s <= self.last_time_s:
            raise InputError("time_s must be a number of seconds, later than the last sample's.", ["time_s"])
        if math.isfinite(self.last_time_s) and time_s - self.last_time_s > LONGEST_PAUSE_S:
            raise InputError("time_s jumps by more than an hour. If that is right, open a new stream.", ["time_s"])
        values = given if isinstance(given, list) else [given]
        if any(value is None or (isinstance(value, float) and math.isnan(value)) for value in values):
            return time_s, None
        allowed = [self.session.axis_count] if self.stream else list(AXIS_COLUMNS)
        if len(values) not in allowed or not all(_is_number(value, FARTHEST_MM) for value in values):
            count = " or ".join(map(str, allowed))
            raise InputError(f"position must hold {count} numbers in mm, or be null for lost track.", ["position"])
        return time_s, np.array(values, float)

    def check_still_allowed(self, user: User) -> None:
        user.require(RECORDERS, self.session.team_id)
        if self.model and not ForecastModel.objects.filter(pk=self.model.pk, state=ModelState.APPROVED).exists():
            raise PermissionDenied("The model has been retired.")

    def save(self) -> None:
        """Stores the samples answered so far. More may arrive meanwhile; after a failure all are still there."""
        if not (waiting := self.unsaved[:]):
            return
        if self.session.pk is None:
            self.session.save()
            audit.record(self.session.created_by, "created", self.session, self.session.team_id)
        times, positions, tracked = map(np.array, zip(*waiting, strict=True))
        traces.append(self.session, Trace(times.astype(float), positions, tracked))
        del self.unsaved[: len(waiting)]

    def close(self) -> None:
        self.save()
        if self.session.pk:
            traces.describe(self.session, traces.load(self.session))


def _is_number(value: Any, largest: float) -> bool:
    return isinstance(value, int | float) and not isinstance(value, bool) and abs(value) <= largest
