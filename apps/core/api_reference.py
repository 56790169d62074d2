"""The OpenAPI schema, made once in each process: as it is, and arranged for reading."""

from collections import defaultdict
from collections.abc import Iterator
from functools import cache
from typing import Any

from django.http import HttpResponse
from django.utils.html import escape
from django.utils.safestring import SafeString, mark_safe
from drf_spectacular.generators import SchemaGenerator
from drf_spectacular.renderers import OpenApiJsonRenderer, OpenApiYamlRenderer
from drf_spectacular.views import SpectacularAPIView
from rest_framework.renderers import TemplateHTMLRenderer
from rest_framework.request import Request
from rest_framework.response import Response
from rest_framework.views import APIView

from apps.core.schema import ERRORS, IDEMPOTENCY_KEY

Node = dict[str, Any]


class SchemaView(SpectacularAPIView):
    schema = None

    def get(self, request: Request) -> HttpResponse:
        renderer = request.accepted_renderer
        return HttpResponse(_rendered(renderer.format), renderer.media_type)


class ReferenceView(APIView):
    renderer_classes = (TemplateHTMLRenderer,)
    schema = None

    def get(self, request: Request) -> Response:
        errors = {status: _code_spans(meaning) for status, meaning in ERRORS.items()}
        return Response({"groups": _groups(), "errors": errors}, template_name="api_reference.html")


@cache
def _rendered(file_format: str) -> bytes:
    renderer = OpenApiJsonRenderer() if file_format == "json" else OpenApiYamlRenderer()
    return renderer.render(_schema(), renderer_context={})


@cache
def _groups() -> dict[str, list[Node]]:
    """The operations under each first part of an address, without what all of them share."""
    groups = defaultdict(list)
    for path, operations in _schema()["paths"].items():
        for method, operation in operations.items():
            groups[operation["tags"][0]].append({"method": method.upper(), "path": path, **_described(operation)})
    return dict(groups)


def _code_spans(text: str) -> SafeString:
    pieces = escape(text).split("`")
    return mark_safe("".join(f"<code>{piece}</code>" if index % 2 else piece for index, piece in enumerate(pieces)))


@cache
def _schema() -> Node:
    return SchemaGenerator().get_schema(public=True)


def _described(operation: Node) -> Node:
    query = [
        _field(each["name"], each["schema"] | each, required=each.get("required", False))
        for each in operation.get("parameters", [])
        if each["in"] != "path" and each["name"] != IDEMPOTENCY_KEY
    ]
    parts = [{"title": "Parameters", "fields": query}] if query else []
    if "requestBody" in operation:
        parts.append(_body("Request", operation["requestBody"], is_request=True))
    answers = (_body(f"Answer {code}", body) for code, body in operation["responses"].items() if code not in ERRORS)
    return {"description": _code_spans(operation.get("description", "")), "parts": [*parts, *answers]}


def _body(title: str, body: Node, *, is_request: bool = False) -> Node:
    content = body.get("content", {})
    schema: Node = next((each["schema"] for each in content.values()), {})
    return {"title": title, "media_types": list(content), "fields": list(_fields(schema, is_request=is_request))}


def _fields(schema: Node, prefix: str = "", *, is_request: bool) -> Iterator[Node]:
    """Those of nested objects follow their parent, as `parent.name` or `parent[].name`."""
    schema = _resolved(schema)
    if "items" in schema:
        yield from _fields(schema["items"], f"{prefix}[]", is_request=is_request)
    for name, inner in schema.get("properties", {}).items():
        path = f"{prefix}.{name}" if prefix else name
        yield _field(path, inner, required=is_request and name in schema.get("required", ()))
        yield from _fields(inner, path, is_request=is_request)


def _field(name: str, schema: Node, *, required: bool) -> Node:
    schema = _resolved(schema)
    choices = [value for value in _resolved(schema.get("items", schema)).get("enum", ()) if value]
    return {
        "name": name,
        "type": _type_of(schema),
        "required": required,
        # The generator appends a list of the choices, each on a line that starts with a star.
        "description": _code_spans(schema.get("description", "").partition("* `")[0].strip()),
        "choices": choices,
        "default": schema.get("default", ""),
    }


def _type_of(schema: Node) -> str:
    if "items" in schema:
        kind = f"list of {_type_of(_resolved(schema['items']))}"
    elif schema.get("type") == "string":
        kind = schema.get("format", "string").replace("binary", "file")
    else:
        kind = schema.get("type", "any")
    return f"{kind} or null" if schema.get("nullable") else kind


def _resolved(schema: Node) -> Node:
    """Of several alternatives the first is the real one; the others allow a blank or a null."""
    if "$ref" in schema:
        return _schema()["components"]["schemas"][schema["$ref"].rpartition("/")[2]]
    if alternatives := schema.get("allOf") or schema.get("oneOf"):
        return _resolved(alternatives[0]) | {key: schema[key] for key in schema.keys() - {"allOf", "oneOf"}}
    return schema
