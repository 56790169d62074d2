"""FHIR's manners over HTTP: its media type, and errors as OperationOutcome."""

import logging
from collections.abc import Callable
from typing import Any

from rest_framework import exceptions
from rest_framework.parsers import FormParser, JSONParser
from rest_framework.renderers import JSONRenderer
from rest_framework.request import Request
from rest_framework.response import Response
from rest_framework.views import APIView

from apps.core.api import error_body, handle_error
from apps.interop.fhir.terms import MEDIA_TYPE

logger = logging.getLogger(__name__)

ISSUE_TYPES = {
    400: "invalid",
    401: "login",
    403: "forbidden",
    404: "not-found",
    405: "not-supported",
    406: "not-supported",
    409: "duplicate",
    412: "multiple-matches",
    413: "too-long",
    415: "not-supported",
    429: "throttled",
    503: "transient",
    507: "no-store",
}


class MultipleMatches(exceptions.APIException):
    status_code = 412
    default_detail = "More than one patient matches the condition."


class FhirRenderer(JSONRenderer):
    media_type = MEDIA_TYPE
    charset = "utf-8"


class FhirParser(JSONParser):
    media_type = MEDIA_TYPE


def as_outcome(error: Exception, context: dict[str, Any]) -> Response:
    response = handle_error(error, context)
    if response is None:
        logger.error("A FHIR request crashed.", exc_info=error)
        response = Response(error_body("server_error", "The server failed, and has logged why."), 500)
    code = ISSUE_TYPES.get(response.status_code, "exception")
    issue = {"severity": "error", "code": code, "diagnostics": response.data["detail"]}
    response.data = {"resourceType": "OperationOutcome", "issue": [issue]}
    return response


class FhirView(APIView):
    """Authentication, permissions and rate limits are the REST API's."""

    renderer_classes = (FhirRenderer,)
    parser_classes = (FhirParser, JSONParser, FormParser)
    schema = None

    def initial(self, request: Request, *args: Any, **kwargs: Any) -> None:
        super().initial(request, *args, **kwargs)
        wanted = request.query_params.get("_format") or request.headers.get("Accept", "*/*")
        if "json" not in wanted and "*/*" not in wanted:
            raise exceptions.NotAcceptable(f"Only {MEDIA_TYPE} is served.")

    def get_exception_handler(self) -> Callable[..., Response]:
        return as_outcome

    @property
    def base_url(self) -> str:
        return self.request.build_absolute_uri("/fhir")
