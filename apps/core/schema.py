"""What the OpenAPI schema says of every route."""

from typing import Any

from drf_spectacular.openapi import AutoSchema
from drf_spectacular.types import OpenApiTypes
from drf_spectacular.utils import OpenApiParameter, OpenApiResponse
from rest_framework import serializers

CSV = {(200, "text/csv"): OpenApiTypes.STR}
IDEMPOTENCY_KEY = "Idempotency-Key"
IDEMPOTENCY_KEY_PATTERN = "^[ -~]{0,255}$"
ERRORS = {
    "4XX": "A refusal, with its reason. A 429 has the header `Retry-After`.",
    "503": "The database is away. Try again.",
    "507": "The disk is full, and nothing was stored.",
}


def binary(content_type: str) -> dict[tuple[int, str], OpenApiTypes]:
    return {(200, content_type): OpenApiTypes.BINARY}


ErrorSerializer = type(
    "ErrorSerializer",
    (serializers.Serializer,),
    # Built by name, because a class attribute `fields` would read as the serializer's own.
    {"code": serializers.CharField(), "detail": serializers.CharField(), "fields": serializers.DictField()},
)


class Schema(AutoSchema):
    def get_override_parameters(self) -> list[Any]:
        key = OpenApiParameter(
            IDEMPOTENCY_KEY,
            location=OpenApiParameter.HEADER,
            pattern=IDEMPOTENCY_KEY_PATTERN,
            description="A random value. Repeated with it, the request gets its first answer and changes nothing.",
        )
        return [*super().get_override_parameters(), *([key] if self.method == "POST" else [])]

    def _get_response_bodies(self, direction: Any = "response") -> Any:
        return super()._get_response_bodies(direction) | {
            status: self._get_response_for_code(OpenApiResponse(ErrorSerializer, meaning), status)
            for status, meaning in ERRORS.items()
        }
