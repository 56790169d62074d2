"""Slows a runaway program. Each web process counts in its own memory, so a request costs no database write."""

import threading
import time

from django.conf import settings
from rest_framework.request import Request
from rest_framework.throttling import BaseThrottle

_lock = threading.Lock()
_allowances: dict[int, tuple[float, float]] = {}


class UserThrottle(BaseThrottle):
    """A token bucket for each user, which holds a minute's requests."""

    seconds_to_wait = 0.0

    def allow_request(self, request: Request, view: object) -> bool:
        limit, user_id = settings.REQUESTS_PER_MINUTE, request.user.pk
        if not limit or user_id is None or request.path.startswith(settings.UNTHROTTLED_PATHS):
            return True
        with _lock:
            now = time.monotonic()
            left, counted_at = _allowances.get(user_id, (limit, now))
            left = min(limit, left + (now - counted_at) * limit / 60)
            allowed = left >= 1
            _allowances[user_id] = (left - 1 if allowed else left, now)
        self.seconds_to_wait = (1 - left) * 60 / limit
        return allowed

    def wait(self) -> float:
        return self.seconds_to_wait
