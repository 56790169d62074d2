"""Sends a pseudo-CT to a destination, and tries again while that is out of reach."""

from django.conf import settings
from django.db import transaction
from django.utils import timezone

from apps.accounts import audit
from apps.accounts.models import Role, User
from apps.core.errors import Conflict, InputError
from apps.core.progress import Progress
from apps.imaging.models import PseudoCt
from apps.imaging.services import synthesis
from apps.interop.dicom.models import Destination, Transfer
from apps.jobs.kinds import Postponed
from apps.jobs.models import UNFINISHED
from apps.jobs.services import enqueue

SENDERS = (Role.OPERATOR, Role.PHYSICIST)
MINUTES_BETWEEN_ATTEMPTS = (1, 2, 5, 15, 60)


@transaction.atomic
def start(user: User, pseudo_ct: PseudoCt, destination: Destination) -> Transfer:
    user.require(SENDERS, pseudo_ct.team_id)
    if destination.team_id != pseudo_ct.team_id:
        raise InputError("The destination belongs to another team than the pseudo-CT.", ["destination"])
    synthesis.require_fit_for_planning(PseudoCt.objects.select_for_update(no_key=True).get(pk=pseudo_ct.pk))
    transfers = Transfer.objects.filter(pseudo_ct=pseudo_ct, destination=destination)
    if under_way := transfers.filter(job__state__in=UNFINISHED).first():
        return under_way
    transfer = Transfer.objects.create(pseudo_ct=pseudo_ct, destination=destination)
    title, page = f"Send pseudo-CT {pseudo_ct.pk} to {destination}", pseudo_ct.get_absolute_url()
    transfer.job = enqueue(user, pseudo_ct.team_id, "dicom.send", title=title, page=page, transfer_id=transfer.pk)
    transfer.save()
    _audit(transfer, "send_requested")
    return transfer


def send(transfer_id: int, progress: Progress) -> str:
    from apps.interop.dicom import sender

    row = Transfer.objects.filter(pk=transfer_id)
    transfer = row.first()
    if transfer is None:
        raise Conflict("Its destination or its pseudo-CT has been removed.")
    if transfer.delivered_at:
        return "Already sent."
    files = [content for _, content in synthesis.dicom_files(transfer.pseudo_ct)]
    try:
        warnings = sender.store(files, transfer.destination, settings.DICOM_AE_TITLE, progress)
    except sender.NotStored as error:
        row.update(failed_attempts=transfer.failed_attempts + 1)
        if error.may_pass and transfer.failed_attempts < len(MINUTES_BETWEEN_ATTEMPTS):
            minutes = MINUTES_BETWEEN_ATTEMPTS[transfer.failed_attempts]
            raise Postponed(60 * minutes, f"{error} Trying again in {minutes} min.") from error
        raise Conflict(str(error)) from error
    with transaction.atomic():
        row.update(delivered_at=timezone.now())
        _audit(transfer, "exported")
    return f"{len(files)} images sent" + (f", with warning {', '.join(sorted(warnings))}." if warnings else ".")


def _audit(transfer: Transfer, action: str) -> None:
    to, pseudo_ct, user = transfer.destination, transfer.pseudo_ct, transfer.job.created_by if transfer.job else None
    audit.record(user, action, pseudo_ct, pseudo_ct.team_id, ae_title=to.ae_title, host=to.host, port=to.port)
