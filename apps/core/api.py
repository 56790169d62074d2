"""The API's shared manners: one error shape, and routing."""

import errno
import logging
import math
import re
from typing import Any

from django import forms
from django.core import exceptions as django_errors
from django.db import OperationalError
from django.http import Http404, UnreadablePostError
from django_filters import IsoDateTimeFilter, NumberFilter
from django_filters.fields import IsoDateTimeField
from psycopg.errors import DiskFull
from rest_framework import exceptions, serializers
from rest_framework.response import Response
from rest_framework.routers import SimpleRouter
from rest_framework.views import exception_handler
from rest_framework.viewsets import ViewSetMixin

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


class FiniteFloatField(serializers.FloatField):
    def to_internal_value(self, data: Any) -> float:
        value = super().to_internal_value(data)
        if not math.isfinite(value):
            self.fail("invalid")
        return value


class IdFilter(NumberFilter):
    """Filters by a reference without looking it up, so it cannot tell whether another team's row exists."""

    field_class = forms.IntegerField


class MomentField(IsoDateTimeField):
    def to_python(self, value: Any) -> Any:
        """The plus of a zone that was not escaped in the address arrives as a space."""
        return super().to_python(value and re.sub(r"(?<=:\d\d)(\.\d+)? (?=\d\d:?\d\d$)", r"\1+", value))


class MomentFilter(IsoDateTimeFilter):
    field_class = MomentField


class Router(SimpleRouter):
    """Ids are integers, and a route that names a file, such as `report.csv`, has no closing slash."""

    def get_routes(self, viewset: Any) -> list[Any]:
        return [
            route._replace(url=route.url.removesuffix("{trailing_slash}")) if "." in route.url else route
            for route in super().get_routes(viewset)
        ]


def routes(viewsets: dict[str, type[ViewSetMixin]]) -> list[Any]:
    router = Router(use_regex_path=False)
    for prefix, viewset in viewsets.items():
        router.register(prefix, viewset, basename=f"api-{prefix}")
    return router.urls
