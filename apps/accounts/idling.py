"""Signs out a browser that nobody is using."""

import time
from collections.abc import Callable
from contextlib import suppress
from typing import Any

from django.conf import settings
from django.contrib import auth, messages
from django.contrib.sessions.backends.base import SessionBase
from django.db import OperationalError
from django.http import HttpRequest, HttpResponse

ACTIVE_AT = "active_at"
# Writing the time on every request would make parallel uploads wait for one row.
PRECISION_S = 30


def is_idle(session: SessionBase) -> bool:
    now = time.time()
    return 0 < settings.IDLE_MINUTES * 60 < now - session.get(ACTIVE_AT, now)


def note_activity(session: SessionBase) -> None:
    if (now := time.time()) - session.get(ACTIVE_AT, 0) > PRECISION_S:
        session[ACTIVE_AT] = now


def note_sign_in(request: HttpRequest, **signal: Any) -> None:
    note_activity(request.session)


class IdleMiddleware:
    def __init__(self, get_response: Callable[[HttpRequest], HttpResponse]) -> None:
        self.get_response = get_response

    def __call__(self, request: HttpRequest) -> HttpResponse:
        # The view meets the same outage, and answers it in its own form.
        with suppress(OperationalError):
            if auth.SESSION_KEY in request.session:
                self._watch(request)
        return self.get_response(request)

    def _watch(self, request: HttpRequest) -> None:
        is_refresh = request.method == "GET" and "HX-Request" in request.headers
        if is_idle(request.session):
            auth.logout(request)
            messages.info(request, f"You were signed out after {settings.IDLE_MINUTES} minutes without activity.")
        elif not is_refresh:
            note_activity(request.session)
