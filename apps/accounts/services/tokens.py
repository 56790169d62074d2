import secrets
from datetime import timedelta

from django.db import transaction
from django.utils import timezone

from apps.accounts import audit
from apps.accounts.models import Token, TokenQuerySet, User

DEFAULT_DAYS = 365
MOST_DAYS = 3650


@transaction.atomic
def create_token(
    owner: User, name: str, *, days: int = DEFAULT_DAYS, read_only: bool = False, by_command: bool = False
) -> tuple[Token, str]:
    """The token and its secret, which is not stored and cannot be shown again."""
    owner.hold_password()
    secret = f"radweb_{secrets.token_urlsafe(32)}"
    token = Token.objects.create(
        user=owner,
        name=name,
        digest=Token.digest_of(secret),
        expires_at=timezone.now() + timedelta(days=days),
        read_only=read_only,
    )
    audit.record_for_account(None if by_command else owner, "token.created", owner, token=token.pk)
    return token, secret


def revoke_token(owner: User, token: Token) -> None:
    revoke_all(owner, Token.objects.visible_to(owner).filter(pk=token.pk))


@transaction.atomic
def revoke_all(actor: User | None, tokens: TokenQuerySet) -> None:
    """The caller has checked that the actor may."""
    for token in tokens.live().select_related("user"):
        token.revoked_at = timezone.now()
        token.save(update_fields=["revoked_at"])
        audit.record_for_account(actor, "token.revoked", token.user, token=token.pk)
