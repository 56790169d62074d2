from django.db import transaction
from django.utils import timezone

from apps.accounts import audit
from apps.accounts.models import Team, User
from apps.accounts.scoping import owning_team
from apps.accounts.services.teams import ADMINISTRATORS
from apps.core.errors import InputError
from apps.interop.webhooks import signing, transport
from apps.interop.webhooks.models import Delivery, DeliveryState, Webhook


@transaction.atomic
def create_webhook(user: User, url: str, team: Team | None = None, **subscriptions: bool) -> Webhook:
    webhook = Webhook(team=owning_team(user, team, ADMINISTRATORS), url=url, **subscriptions)
    host = transport.checked_url(url).hostname
    if not (webhook.jobs or webhook.decisions):
        raise InputError("Choose jobs, decisions or both.", ["jobs", "decisions"])
    webhook.secret = signing.new_secret()
    webhook.save()
    audit.record(user, "created", webhook, webhook.team_id, host=host)
    return webhook


@transaction.atomic
def remove_webhook(user: User, webhook: Webhook) -> None:
    user.require(ADMINISTRATORS, webhook.team_id)
    webhook.removed_at, webhook.secret = timezone.now(), ""
    webhook.save(update_fields=["removed_at", "secret"])
    webhook.deliveries.all().delete()
    audit.record(user, "removed", webhook, webhook.team_id)


@transaction.atomic
def ping(user: User, webhook: Webhook) -> Delivery:
    user.require(ADMINISTRATORS, webhook.team_id)
    audit.record(user, "tested", webhook, webhook.team_id)
    return webhook.deliveries.create(event="ping", data={"webhook": webhook.pk})


@transaction.atomic
def resend(user: User, webhook: Webhook) -> None:
    user.require(ADMINISTRATORS, webhook.team_id)
    undelivered = webhook.deliveries.exclude(state=DeliveryState.DELIVERED)
    count = undelivered.update(state=DeliveryState.PENDING, attempts=0, due_at=timezone.now())
    audit.record(user, "retried", webhook, webhook.team_id, deliveries=count)
