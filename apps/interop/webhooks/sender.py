"""Empties the outbox. Any number of senders may run; each webhook is served by one at a time."""

import json
import logging
import time
from datetime import timedelta
from http.client import HTTPException

from django.db import connection, transaction
from django.db.models import Exists, OuterRef
from django.utils import timezone

from apps.core.errors import InputError
from apps.interop.webhooks import signing, transport
from apps.interop.webhooks.models import Delivery, DeliveryState, Webhook

logger = logging.getLogger(__name__)

SECONDS_BETWEEN_LOOKS = 2
SECONDS_BETWEEN_PRUNINGS = 3600
LEASE = timedelta(minutes=1)
FIRST_WAIT, LONGEST_WAIT = timedelta(seconds=10), timedelta(hours=1)
MOST_ATTEMPTS = 32
LOG_KEPT_FOR = timedelta(days=30)


def keep_sending() -> None:
    while True:
        try:
            prune_log()
            for _ in range(SECONDS_BETWEEN_PRUNINGS // SECONDS_BETWEEN_LOOKS):
                send_due()
                time.sleep(SECONDS_BETWEEN_LOOKS)
        except Exception as error:
            logger.warning("The webhook sender failed (%s), and will try again.", type(error).__name__)
            connection.close()
            time.sleep(SECONDS_BETWEEN_LOOKS)


def prune_log() -> None:
    Delivery.objects.filter(created_at__lt=timezone.now() - LOG_KEPT_FOR, due_at=None).delete()


def send_due() -> None:
    """Webhooks take turns, and one that fails rests, so a dead receiver's backlog does not hold up the others."""
    while webhook := _lease_next():
        delivery = webhook.deliveries.filter(due_at__lte=timezone.now()).order_by("due_at", "pk").first()
        rest = FIRST_WAIT if delivery and not _attempt(webhook, delivery) else timedelta()
        Webhook.objects.filter(pk=webhook.pk).update(free_at=timezone.now() + rest)


@transaction.atomic
def _lease_next() -> Webhook | None:
    """No transaction stays open during the POST. If the sender dies, its lease runs out."""
    now = timezone.now()
    has_due = Exists(Delivery.objects.filter(webhook=OuterRef("pk"), due_at__lte=now))
    ready = Webhook.objects.live().filter(has_due, free_at__lte=now).order_by("free_at")
    if webhook := ready.select_for_update(skip_locked=True, no_key=True).first():
        webhook.free_at = now + LEASE
        webhook.save(update_fields=["free_at"])
    return webhook


def _attempt(webhook: Webhook, delivery: Delivery) -> bool:
    is_delivered, outcome = _post(webhook, delivery)
    now = timezone.now()
    if is_delivered:
        state, due_at = DeliveryState.DELIVERED, None
    elif delivery.attempts + 1 >= MOST_ATTEMPTS:
        state, due_at = DeliveryState.FAILED, None
    else:
        state, due_at = DeliveryState.PENDING, now + min(FIRST_WAIT * 2**delivery.attempts, LONGEST_WAIT)
    Delivery.objects.filter(pk=delivery.pk).update(
        state=state, due_at=due_at, attempts=delivery.attempts + 1, attempted_at=now, outcome=outcome[:200]
    )
    return is_delivered


def _post(webhook: Webhook, delivery: Delivery) -> tuple[bool, str]:
    """The outcome repeats none of the receiver's words, so the log is no window on another service."""
    message = {"type": delivery.event, "timestamp": delivery.created_at.isoformat(), "data": delivery.data}
    body = json.dumps(message).encode()
    headers = {"Content-Type": "application/json", "User-Agent": "radweb"}
    headers |= signing.signed_headers(webhook.secret, str(delivery.message_id), body)
    try:
        status = transport.post(webhook.url, body, headers)
    except InputError as error:
        return False, str(error)
    except TimeoutError:
        return False, f"No answer within {transport.TIME_LIMIT_S:g} s"
    except OSError as error:
        return False, error.strerror or "The connection was closed"
    except (HTTPException, ValueError):
        return False, "The answer was not valid HTTP"
    return 200 <= status < 300, f"HTTP {status}"
