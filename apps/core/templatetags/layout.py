"""Tags that every page may use."""

from datetime import datetime
from typing import Any

from django import template
from django.template.loader import render_to_string
from django.utils.crypto import get_random_string
from django.utils.html import format_html, json_script

from apps.core.exports import NOTICE
from apps.core.plots import Figure

register = template.Library()


@register.simple_tag
def plot(figure: Figure, description: str) -> str:
    return format_html('<figure class="plot" aria-label="{}">{}</figure>', description, json_script(figure))


@register.simple_tag
def field(name: str, label: str, *, value: Any = None, options: Any = None, **settings: Any) -> str:
    """A labelled input. `options` are rows, or pairs of value and label; see parts/field.html for the settings."""
    if options is not None:
        options = [option if isinstance(option, tuple | list) else (option.pk, option) for option in options]
    context = {"name": name, "label": label, "value": value, "options": options, "id": get_random_string(8)}
    return render_to_string("parts/field.html", context | settings)


@register.simple_tag
def notice() -> str:
    return NOTICE


@register.filter(expects_localtime=True)
def local_input(moment: datetime | None) -> str:
    return f"{moment:%Y-%m-%dT%H:%M:%S}" if moment else ""


@register.filter(expects_localtime=True)
def to_the_second(moment: datetime | None) -> str:
    return f"{moment:%Y-%m-%d %H:%M:%S %Z}" if moment else "–"


@register.filter
def percent(share: float | str | None, digits: int = 1) -> str:
    return "–" if share is None or isinstance(share, str) else f"{share:.{digits}%}"


@register.filter
def number(value: float | str | None, digits: int = 2) -> str:
    return "–" if value is None or isinstance(value, str) else f"{value:,.{digits}f}"
