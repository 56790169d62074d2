from datetime import timedelta
from typing import Any

from django.utils import timezone
from drf_spectacular.extensions import OpenApiAuthenticationExtension
from rest_framework.authentication import BaseAuthentication
from rest_framework.exceptions import AuthenticationFailed, PermissionDenied
from rest_framework.permissions import SAFE_METHODS
from rest_framework.request import Request

from apps.accounts.models import Token, User

# Writing the time on every request would make parallel uploads wait for one row.
LAST_USED_PRECISION = timedelta(minutes=1)
READ_ONLY = "This token is read-only."


def use_token(secret: str) -> Token | None:
    """The live token of an active user that has this secret."""
    usable = Token.objects.live().filter(user__is_active=True).select_related("user")
    token = usable.filter(digest=Token.digest_of(secret)).first()
    now = timezone.now()
    if token and (token.last_used_at is None or now - token.last_used_at > LAST_USED_PRECISION):
        token.last_used_at = now
        token.save(update_fields=["last_used_at"])
    return token


class BearerAuthentication(BaseAuthentication):
    def authenticate(self, request: Request) -> tuple[User, Token] | None:
        scheme, _, secret = request.headers.get("Authorization", "").partition(" ")
        if scheme.lower() != "bearer":
            return None
        token = use_token(secret.strip())
        if token is None:
            raise AuthenticationFailed("This token is unknown, expired or revoked, or its user is deactivated.")
        only_reads = request.method in SAFE_METHODS or getattr(
            (request.parser_context or {}).get("view"), "only_reads", False
        )
        if token.read_only and not only_reads:
            raise PermissionDenied(READ_ONLY)
        return token.user, token

    def authenticate_header(self, request: Request) -> str:
        return 'Bearer realm="radweb"'


class BearerScheme(OpenApiAuthenticationExtension):
    target_class = BearerAuthentication
    name = "bearerAuth"

    def get_security_definition(self, auto_schema: Any) -> dict[str, str]:
        return {"type": "http", "scheme": "bearer", "description": "A token from your account page or `radweb token`."}
