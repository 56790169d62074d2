"""What the OpenAPI schema says of every route."""

from typing import Any

from drf_spectacular.openapi import AutoSchema
from drf_spectacular.types import OpenApiTypes
from drf_spectacular.utils import OpenApiResponse
from rest_framework import serializers

CSV = {(200, "text/csv"): OpenApiTypes.STR}


def binary(content_type: str) -> dict[tuple[int, str], OpenApiTypes]:
    return {(200, content_type): OpenApiTypes.BINARY}


ErrorSerializer = type(
    "ErrorSerializer",
    (serializers.Serializer,),
    # Built by name, because a class attribute `fields` would read as the serializer's own.
    {"code": serializers.CharField(), "detail": serializers.CharField(), "fields": serializers.DictField()},
)


class Schema(AutoSchema):
    def _get_response_bodies(self, direction: Any = "response") -> Any:
        refusal = OpenApiResponse(ErrorSerializer, "A refusal, with its reason.")
        return super()._get_response_bodies(direction) | {"4XX": self._get_response_for_code(refusal, "4XX")}
