from collections.abc import Iterable

from django import template

from apps.triage.models import Instrument, ReferenceCheck

register = template.Library()


@register.simple_tag
def failed_checks(instruments: Iterable[Instrument]) -> list[ReferenceCheck]:
    """The latest check of each of these instruments, where it is out of control."""
    ids = [each.pk for each in instruments]
    measured = ReferenceCheck.objects.standing().filter(instrument__in=ids).select_related("instrument")
    latest = measured.order_by("instrument_id", "-measured_at", "-pk").distinct("instrument_id")
    return [check for check in latest if not check.in_control]
