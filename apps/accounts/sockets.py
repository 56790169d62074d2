"""Who is at the other end of a WebSocket."""

from collections.abc import Mapping
from contextlib import suppress
from importlib import import_module
from typing import Any

from django.conf import settings
from django.contrib.auth import get_user
from django.contrib.sessions.backends.base import UpdateError
from django.core.exceptions import PermissionDenied
from django.http import HttpRequest, parse_cookie
from django.http.request import split_domain_port, validate_host

from apps.accounts import idling
from apps.accounts.authentication import READ_ONLY, use_token
from apps.accounts.models import User


def user_of_socket(scope: Mapping[str, Any]) -> User:
    """By bearer token, or by cookie from one of our own pages: a browser sends cookies with any site's sockets."""
    headers = {name.decode("latin-1"): value.decode("latin-1") for name, value in scope["headers"]}
    scheme, _, secret = headers.get("authorization", "").partition(" ")
    if scheme.lower() == "bearer":
        if token := use_token(secret.strip()):
            if token.read_only:
                raise PermissionDenied(READ_ONLY)
            return token.user
    elif _is_own_origin(headers.get("origin", ""), headers.get("host", "")):
        request = HttpRequest()
        key = parse_cookie(headers.get("cookie", "")).get(settings.SESSION_COOKIE_NAME)
        request.session = import_module(settings.SESSION_ENGINE).SessionStore(key)
        if isinstance(user := get_user(request), User) and not idling.is_idle(request.session):
            # An open socket asks again every second, so a running replay keeps its user signed in.
            idling.note_activity(request.session)
            if request.session.modified:
                with suppress(UpdateError):
                    request.session.save()
            return user
    raise PermissionDenied("Send a bearer token, or sign in.")


def _is_own_origin(origin: str, host: str) -> bool:
    return origin.partition("://")[2] == host and validate_host(split_domain_port(host)[0], settings.ALLOWED_HOSTS)
