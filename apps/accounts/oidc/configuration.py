"""The OpenID Connect provider, as the environment describes it."""

import json
import os
from dataclasses import dataclass, field
from urllib.parse import urlsplit

from django.core.exceptions import ImproperlyConfigured

from apps.accounts.models import Role

LOOPBACK = ("localhost", "127.0.0.1", "::1")


@dataclass(frozen=True)
class Provider:
    issuer: str
    client_id: str
    client_secret: str = field(repr=False)
    scopes: str
    prompt: str
    username_claim: str
    groups_claim: str
    grants: frozenset[tuple[str, str, str]]  # Group, team and role.


def configured_provider() -> Provider | None:
    if not (issuer := _variable("ISSUER", "")):
        return None
    address = urlsplit(issuer)
    if address.scheme != "https" and address.hostname not in LOOPBACK:
        raise ImproperlyConfigured("RADWEB_OIDC_ISSUER must begin with https://.")
    return Provider(
        issuer=issuer,
        client_id=_variable("CLIENT_ID"),
        client_secret=_variable("CLIENT_SECRET"),
        scopes=" ".join(sorted({"openid", *_variable("SCOPES", "profile").split()})),
        prompt=_variable("PROMPT", ""),
        username_claim=_variable("USERNAME_CLAIM", "preferred_username"),
        groups_claim=_variable("GROUPS_CLAIM", "groups"),
        grants=_grants(_variable("GROUPS")),
    )


def _variable(name: str, default: str | None = None) -> str:
    value = os.getenv(f"RADWEB_OIDC_{name}") or default
    if value is None:
        raise ImproperlyConfigured(f"Single sign-on needs RADWEB_OIDC_{name}.")
    return value


def _grants(text: str) -> frozenset[tuple[str, str, str]]:
    try:
        return frozenset(
            (group, team.strip(), Role(role).value)
            for group, teams in json.loads(text).items()
            for team, roles in teams.items()
            for role in roles
        )
    except (ValueError, AttributeError, TypeError) as error:
        shape = '{"GROUP": {"TEAM": ["ROLE"]}}'
        raise ImproperlyConfigured(f"RADWEB_OIDC_GROUPS must be JSON of the form {shape}: {error}") from error
