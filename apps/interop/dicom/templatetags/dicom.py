from typing import Any

from django import template

from apps.accounts.models import User
from apps.imaging.models import PseudoCt
from apps.interop.dicom.models import Destination, Transfer
from apps.interop.dicom.services.sending import SENDERS

register = template.Library()


@register.inclusion_tag("dicom/sending.html")
def dicom_sending(user: User, pseudo_ct: PseudoCt) -> dict[str, Any]:
    may_send = user.holds(SENDERS, pseudo_ct.team_id) and not pseudo_ct.not_for_planning
    transfers = Transfer.objects.filter(pseudo_ct=pseudo_ct).select_related("destination", "job")
    return {
        "pseudo_ct": pseudo_ct,
        "destinations": Destination.objects.filter(team=pseudo_ct.team_id).order_by("name") if may_send else [],
        "transfers": transfers.order_by("-pk")[:10],
    }
