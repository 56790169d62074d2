"""The authorization code flow with PKCE. Authlib checks state, nonce, signature, issuer, audience and expiry."""

from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache
from typing import Any

from authlib.common.errors import AuthlibBaseError
from authlib.integrations.django_client import OAuth
from django.http import HttpRequest, HttpResponse
from joserfc.errors import JoseError
from requests import RequestException

from apps.accounts.oidc.configuration import Provider

TIMEOUT_S = 10


class ProviderError(Exception):
    """The provider is away, has refused, or gave an answer that cannot be trusted."""


def redirect_to_provider(provider: Provider, request: HttpRequest, callback: str) -> HttpResponse:
    options = {"prompt": provider.prompt} if provider.prompt else {}
    with _talking_to(provider) as client:
        return client.authorize_redirect(request, request.build_absolute_uri(callback), **options)


def verified_claims(provider: Provider, request: HttpRequest) -> dict[str, Any]:
    with _talking_to(provider) as client:
        expected = {"iss": {"values": [provider.issuer]}, "aud": {"values": [provider.client_id]}}
        token = client.authorize_access_token(request, claims_options=expected)
        if "id_token" not in token:
            raise ProviderError("The answer holds no ID token.")
        claims = dict(token["userinfo"])
        # In the code flow, a provider may give all but the subject only at its UserInfo endpoint.
        wanted = {provider.username_claim, provider.groups_claim}
        if wanted - claims.keys() and "userinfo_endpoint" in client.load_server_metadata():
            details = client.userinfo(token=token)
            if details.get("sub") != claims["sub"]:
                raise ProviderError("UserInfo describes another person than the ID token.")
            return {**details, **claims}
        return claims


@contextmanager
def _talking_to(provider: Provider) -> Iterator[Any]:
    try:
        yield _client(provider)
    except (AuthlibBaseError, JoseError, RequestException) as error:
        raise ProviderError(repr(error)) from error


@cache
def _client(provider: Provider) -> Any:
    return OAuth().register(
        "provider",
        client_id=provider.client_id,
        client_secret=provider.client_secret,
        server_metadata_url=f"{provider.issuer.rstrip('/')}/.well-known/openid-configuration",
        client_kwargs={"scope": provider.scopes, "code_challenge_method": "S256", "default_timeout": TIMEOUT_S},
    )
