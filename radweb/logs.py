"""Logs that say where something failed, and never with whose data."""

import logging
import logging.config
import re
import traceback
from collections.abc import Mapping
from typing import Any

import psycopg

WITHHELD = "[withheld]"
OWN_LOGGERS = {"apps", "radweb"}
# These pass their values apart from the message. Any other library may have written a value into it.
TEMPLATE_LOGGERS = {"uvicorn", "celery", "kombu", "psycopg"}
PLACE_OF_WARNING = re.compile(r".*?:\d+: \w+")


def configure(configuration: dict[str, Any]) -> None:
    logging.config.dictConfig(configuration)
    logging.captureWarnings(True)


class DiscreetFormatter(logging.Formatter):
    def format(self, record: logging.LogRecord) -> str:
        heading = f"{self.formatTime(record)} {record.levelname} {record.name}: {_message(record)}"
        error = record.exc_info[1] if record.exc_info else None
        return "\n".join([heading, *_tracebacks(error)])


def _message(record: logging.LogRecord) -> str:
    package = record.name.partition(".")[0]
    if match := getattr(getattr(record, "request", None), "resolver_match", None):
        return f"{getattr(record, 'status_code', 'Failure')} at /{match.route}"
    if record.name == "py.warnings" and (place := PLACE_OF_WARNING.match(record.getMessage())):
        return place[0]
    if package not in OWN_LOGGERS | TEMPLATE_LOGGERS or not isinstance(record.msg, str):
        return f"{WITHHELD} at {record.pathname}:{record.lineno}"

    def shown(value: object) -> object:
        if isinstance(value, BaseException):
            return _describe(value)
        return value if isinstance(value, int | float) or package in OWN_LOGGERS else WITHHELD

    if isinstance(record.args, Mapping):
        return record.msg % {name: shown(value) for name, value in record.args.items()}
    return record.msg % tuple(map(shown, record.args)) if record.args else record.msg


def _tracebacks(error: BaseException | None) -> list[str]:
    chain: list[BaseException] = []
    while error is not None and error not in chain:
        chain.append(error)
        error = error.__cause__ or error.__context__
    return [
        f"Traceback (most recent call last):\n{''.join(traceback.format_tb(link.__traceback__))}{_describe(link)}"
        for link in reversed(chain)
    ]


def _describe(error: BaseException) -> str:
    """An error's own text often quotes the value that caused it."""
    source = error.__cause__ if isinstance(error.__cause__, psycopg.Error) else error
    facts: list[str | None] = []
    if isinstance(source, psycopg.Error):
        facts = [source.sqlstate, source.diag.table_name, source.diag.constraint_name]
        if isinstance(source, psycopg.OperationalError) and not source.sqlstate:
            facts = [str(source).partition("\n")[0]]  # The connection failed, before any statement.
    elif isinstance(source, OSError):
        facts = [source.strerror]
    return " ".join(filter(None, [type(error).__name__, *facts]))
