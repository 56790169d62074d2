"""Fields and filters that the API shares."""

import math
import re
from typing import Any

from django import forms
from django_filters import IsoDateTimeFilter, NumberFilter
from django_filters.fields import IsoDateTimeField
from rest_framework import serializers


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
