"""Error answers, as a page or in the API's shape."""

from http import HTTPStatus

from django.http import HttpRequest, HttpResponse, JsonResponse
from django.shortcuts import render

from apps.core.api import error_body


def error_response(request: HttpRequest, status: int, code: str, detail: str) -> HttpResponse:
    if request.path.startswith("/api/"):
        return JsonResponse(error_body(code, detail), status=status)
    # A server error may be the database's, so that page must not look the user up.
    context = {"title": HTTPStatus(status).phrase.capitalize(), "detail": detail} | (
        {"user": None} if status == 500 else {}
    )
    return render(request, "error.html", context, status=status)


def bad_request(request: HttpRequest, exception: Exception) -> HttpResponse:
    return error_response(request, 400, "invalid", "The request could not be understood.")


def forbidden(request: HttpRequest, exception: Exception) -> HttpResponse:
    return error_response(request, 403, "permission_denied", str(exception) or "Your role does not allow this.")


def not_found(request: HttpRequest, exception: Exception) -> HttpResponse:
    return error_response(request, 404, "not_found", "There is nothing here, or it belongs to another team.")


def server_error(request: HttpRequest) -> HttpResponse:
    return error_response(request, 500, "server_error", "The server failed, and has logged why. Try again.")
