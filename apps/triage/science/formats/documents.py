"""Bounded parsing of the JSON, XML and text that benchtop spectrometers write."""

from collections.abc import Iterator
from contextlib import contextmanager
from datetime import datetime
from typing import Any
from xml.etree import ElementTree

import numpy as np

from apps.core.errors import InputError
from apps.triage.science.formats.parameters import parse_setting

MAX_DOCUMENT_BYTES = 16 << 20


@contextmanager
def reading(kind: str, content: bytes) -> Iterator[str]:
    """Gives the text. Whatever is missing or misshapen inside the block refuses the file."""
    if len(content) > MAX_DOCUMENT_BYTES:
        raise InputError(f"{kind} may be {MAX_DOCUMENT_BYTES >> 20} MB at most.")
    try:
        with np.errstate(all="ignore"):
            yield content.decode("utf-8-sig", "replace")
    except InputError:
        raise
    except (ValueError, LookupError, TypeError, AttributeError, OverflowError, RecursionError, SyntaxError) as error:
        raise InputError(
            f"This cannot be read as {kind[0].lower()}{kind[1:]}: it is cut short, or of another kind."
        ) from error


def xml_root(text: str) -> ElementTree.Element:
    if "<!DOCTYPE" in text:
        raise InputError("An XML file with a DOCTYPE is not read, because its entities can expand without limit.")
    return ElementTree.fromstring(text)


def setting(fields: Any, key: str, scale: float = 1.0) -> float | None:
    return parse_setting(key, str(fields.get(key) or ""), scale)


def clock_time(text: str | None, *patterns: str) -> datetime | None:
    """As the spectrometer's clock showed it: in ISO 8601, or by the first pattern that fits."""
    for pattern in (*patterns, None):
        try:
            moment = datetime.strptime(text or "", pattern) if pattern else datetime.fromisoformat(text or "")
        except ValueError:
            continue
        return moment.replace(tzinfo=None)
    return None
