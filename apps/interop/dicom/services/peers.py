"""The lists of callers and destinations."""

from typing import Any

from django.db import IntegrityError, transaction
from django.db.models import QuerySet
from django.utils.ipv6 import clean_ipv6_address

from apps.accounts import audit
from apps.accounts.models import Team, User
from apps.accounts.scoping import owning_team
from apps.accounts.services.teams import ADMINISTRATORS
from apps.core.errors import Conflict, InputError
from apps.imaging.services.importing import IMPORTERS
from apps.interop.dicom.models import Caller, Destination


def possible_filers(team_id: int) -> QuerySet[User]:
    members = User.objects.filter(memberships__team=team_id, memberships__role__in=IMPORTERS, is_active=True)
    return members.distinct().order_by("username")


@transaction.atomic
def add_caller(user: User, team: Team | None = None, filed_by_id: int | None = None, **fields: Any) -> Caller:
    team = owning_team(user, team, ADMINISTRATORS)
    filer = possible_filers(team.pk).filter(pk=filed_by_id or user.pk).first()
    if filer is None:
        raise InputError("Images must be filed by an operator or a physicist of this team.", ["filed_by"])
    try:
        caller = Caller.objects.create(team=team, filed_by=filer, **fields)
    except IntegrityError as error:
        raise Conflict("A caller with this AE title and address is listed already.") from error
    audit.record(user, "created", caller, team.pk, ae_title=caller.ae_title, address=caller.address, filed_by=filer.pk)
    return caller


@transaction.atomic
def add_destination(user: User, team: Team | None = None, **fields: Any) -> Destination:
    added = Destination.objects.create(team=owning_team(user, team, ADMINISTRATORS), **fields)
    audit.record(user, "created", added, added.team_id, ae_title=added.ae_title, host=added.host, port=added.port)
    return added


@transaction.atomic
def remove(user: User, peer: Caller | Destination) -> None:
    user.require(ADMINISTRATORS, peer.team_id)
    audit.record(user, "removed", peer, peer.team_id, ae_title=peer.ae_title)
    peer.delete()


def admitted_caller(ae_title: str, address: str) -> Caller | None:
    if ":" in address:
        address = clean_ipv6_address(address.partition("%")[0], unpack_ipv4=True)
    caller = Caller.objects.filter(ae_title=ae_title.strip(), address=address).first()
    return caller if caller and possible_filers(caller.team_id).filter(pk=caller.filed_by_id).exists() else None
