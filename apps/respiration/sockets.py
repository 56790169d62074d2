"""The WebSocket of the live forecast, as a plain ASGI application: a sample is answered without leaving the loop."""

import asyncio
import json
import logging
from collections.abc import Awaitable, Callable
from contextlib import suppress
from types import SimpleNamespace
from typing import Any, TypeVar

from django.core.exceptions import PermissionDenied
from django.db import Error, connection
from django.http import QueryDict
from rest_framework import serializers

from apps.accounts.scoping import VisibleField
from apps.accounts.sockets import user_of_socket
from apps.core.api import error_body, handle_error
from apps.core.errors import Conflict, InputError
from apps.patients.models import Patient
from apps.respiration.api.forecasts import horizon_field
from apps.respiration.models import ForecastModel
from apps.respiration.services.live import LiveStream

logger = logging.getLogger(__name__)

SECONDS_BETWEEN_SAVES = 1
LONGEST_MESSAGE = 2000
POLICY_VIOLATION = 1008
ATTEMPTS_AT_CLOSING = 30

Message = dict[str, Any]
Send = Callable[[Message], Awaitable[None]]
Result = TypeVar("Result")


class StreamSerializer(serializers.Serializer):
    patient = VisibleField(Patient)
    horizon_ms = horizon_field()
    model = VisibleField(ForecastModel, required=False)
    simulated = serializers.BooleanField(default=False)
    store = serializers.BooleanField(default=True)


async def forecast_socket(scope: Message, receive: Callable[[], Awaitable[Message]], send: Send) -> None:
    await receive()
    try:
        live = await _with_database(lambda: _open(scope))
    except (PermissionDenied, serializers.ValidationError, InputError, Conflict) as error:
        return await _refuse(error, send)
    await send({"type": "websocket.accept"})

    ended = asyncio.Event()
    keeper = asyncio.create_task(_keep(live, scope, send, ended))
    try:
        with suppress(OSError):
            while (message := await receive())["type"] == "websocket.receive" and not ended.is_set():
                answer = _answer(live, message.get("text") or message.get("bytes") or "")
                await send({"type": "websocket.send", "text": json.dumps(answer)})
                # A client that sends faster than it is answered must not starve the other streams.
                await asyncio.sleep(0)
    finally:
        ended.set()
        await asyncio.shield(keeper)
    return None


def _open(scope: Message) -> LiveStream:
    user = user_of_socket(scope)
    query = QueryDict(scope["query_string"]).dict()
    given = StreamSerializer(data=query, context={"request": SimpleNamespace(user=user)})
    given.is_valid(raise_exception=True)
    return LiveStream(user, **given.validated_data)


async def _refuse(error: Exception, send: Send) -> None:
    response: Any = handle_error(error, {})
    headers = [(b"content-type", b"application/json")]
    await send({"type": "websocket.http.response.start", "status": response.status_code, "headers": headers})
    await send({"type": "websocket.http.response.body", "body": json.dumps(response.data).encode()})


def _answer(live: LiveStream, text: str | bytes) -> Message:
    try:
        if len(text) > LONGEST_MESSAGE:
            raise InputError(f"A message may hold {LONGEST_MESSAGE:,} characters.")
        return live.answer(json.loads(text)) | {"session": live.session.pk}
    except InputError as error:
        return error_body("invalid", str(error), {name: [str(error)] for name in error.needs})
    except (json.JSONDecodeError, UnicodeDecodeError, RecursionError):
        return error_body("parse_error", "The message is not JSON.")


async def _keep(live: LiveStream, scope: Message, send: Send, ended: asyncio.Event) -> None:
    """Saves the samples, and ends the stream of a user who has lost the right to it. Forecasts outlast the database."""

    def save_and_check() -> None:
        live.save()
        live.check_still_allowed(user_of_socket(scope))

    while not ended.is_set():
        with suppress(TimeoutError):
            await asyncio.wait_for(ended.wait(), SECONDS_BETWEEN_SAVES)
        try:
            await _with_database(save_and_check)
        except PermissionDenied as error:
            if not ended.is_set():
                ended.set()
                await send({"type": "websocket.close", "code": POLICY_VIOLATION, "reason": str(error)})
        except Error as error:
            logger.warning("A live stream could not be saved yet: %s", error)
    for _ in range(ATTEMPTS_AT_CLOSING):
        with suppress(Error):
            return await _with_database(live.close)
        await asyncio.sleep(SECONDS_BETWEEN_SAVES)
    return logger.error("The last %s samples of a live stream are lost.", len(live.unsaved))


async def _with_database(work: Callable[[], Result]) -> Result:
    def run() -> Result:
        try:
            return work()
        finally:
            connection.close()

    return await asyncio.to_thread(run)
