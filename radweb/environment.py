"""Settings from the environment. A value that cannot be meant is refused by name."""

import os
from typing import Any, TypeVar
from zoneinfo import ZoneInfo, ZoneInfoNotFoundError

import psycopg
from django.core.exceptions import ImproperlyConfigured
from psycopg.conninfo import conninfo_to_dict
from tzlocal import get_localzone_name

from radweb.home import database_url

Number = TypeVar("Number", int, float)


def number(name: str, default: Number, most: int = 2**31 - 1) -> Number:
    """Of the default's type, and never negative."""
    try:
        value = type(default)(os.getenv(name) or default)
    except ValueError:
        value = -1
    if not 0 <= value <= most:
        kind = "whole number" if isinstance(default, int) else "number"
        raise ImproperlyConfigured(f"{name} must be a {kind} from 0 to {most}, not {os.environ[name]!r}.")
    return value


def switch(name: str) -> bool:
    value = os.getenv(name) or "0"
    if value not in ("0", "1"):
        raise ImproperlyConfigured(f"{name} must be 1 or 0, not {value!r}.")
    return value == "1"


def allowed_hosts() -> list[str]:
    return os.getenv("RADWEB_ALLOWED_HOSTS", "").replace(",", " ").split()


def time_zone() -> str:
    name = os.getenv("RADWEB_TIME_ZONE") or get_localzone_name() or "UTC"
    try:
        return ZoneInfo(name).key
    except (ZoneInfoNotFoundError, ValueError, OSError):
        raise ImproperlyConfigured(f"RADWEB_TIME_ZONE must name a zone, such as Europe/Berlin, not {name!r}.") from None


def database_connection() -> dict[str, Any]:
    # The complaint leaves the value out, since it may hold a password.
    complaint = "DATABASE_URL must have the form postgresql://USER:PASSWORD@HOST/DATABASE."
    try:
        connection = conninfo_to_dict(database_url())
    except psycopg.ProgrammingError:
        raise ImproperlyConfigured(complaint) from None
    if not connection.get("dbname"):
        raise ImproperlyConfigured(complaint)
    return connection
