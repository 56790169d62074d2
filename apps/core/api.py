"""The API's one shape of error."""

import errno
import logging
from typing import Any

from django.core import exceptions as django_errors
from django.db import OperationalError
from django.http import Http404, UnreadablePostError
from psycopg.errors import DiskFull
from rest_framework import exceptions, serializers
from rest_framework.response import Response
from rest_framework.views import exception_handler

from apps.core.errors import Conflict, InputError

logger = logging.getLogger(__name__)

DISK_FULL = "The server's disk is full, and nothing was stored. Send it again once there is room."
TOO_LARGE = (django_errors.RequestDataTooBig, django_errors.TooManyFieldsSent, django_errors.TooManyFilesSent)


def error_body(code: str, detail: str, fields: dict[str, Any] | None = None) -> dict[str, Any]:
    return {"code": code, "detail": detail, "fields": fields or {}}


def handle_error(error: Exception, context: dict[str, Any]) -> Response | None:
    if isinstance(error, InputError):
        return Response(error_body("invalid", str(error), {name: [str(error)] for name in error.needs}), 400)
    if isinstance(error, Conflict):
        return Response(error_body("conflict", str(error)), 409)
    if isinstance(error.__cause__, DiskFull) or (isinstance(error, OSError) and error.errno == errno.ENOSPC):
        return Response(error_body("disk_full", DISK_FULL), 507)
    if isinstance(error, OperationalError):
        logger.warning("The database failed a request: %s", error)
        return Response(error_body("unavailable", "The database does not answer. Try again shortly."), 503)
    if isinstance(error, TOO_LARGE):
        return Response(error_body("too_large", f"{error} Send smaller ZIP archives."), 413)
    if isinstance(error, RecursionError):
        error = exceptions.ParseError("The request is nested too deeply.")
    elif isinstance(error, UnreadablePostError):
        error = exceptions.ParseError("The request was cut short.")
    elif isinstance(error, Http404):
        error = exceptions.NotFound()
    elif isinstance(error, django_errors.PermissionDenied):
        error = exceptions.PermissionDenied(str(error) or None)
    elif isinstance(error, django_errors.ValidationError):
        error = exceptions.ValidationError(serializers.as_serializer_error(error))

    response = exception_handler(error, context)
    if response is None or not isinstance(error, exceptions.APIException):
        return None
    if isinstance(error, exceptions.ValidationError):
        fields = serializers.as_serializer_error(error)
        summary = " ".join(f"{name}: {_first_message(messages)}" for name, messages in fields.items())
        response.data = error_body("invalid", summary.replace("non_field_errors: ", ""), fields)
    else:
        response.data = error_body(error.default_code, str(error.detail))
    return response


def _first_message(messages: Any) -> str:
    while not isinstance(messages, str):
        messages = next(iter(messages.values() if isinstance(messages, dict) else messages))
    return messages
