"""STOW-RS: the Store transaction of PS3.18, 10.5."""

from typing import Any

from django.http import JsonResponse
from django.utils.http import parse_header_parameters
from rest_framework import serializers
from rest_framework.exceptions import UnsupportedMediaType
from rest_framework.request import Request
from rest_framework.views import APIView

from apps.accounts.authentication import BearerAuthentication
from apps.accounts.models import Team
from apps.accounts.scoping import VisibleField, owning_team, user_of
from apps.imaging.services.importing import IMPORTERS
from apps.interop.dicom.instances import MAX_BYTES, Refused
from apps.interop.dicom.multipart import parts_of
from apps.interop.dicom.services.receiving import Delivery

CLASS_UID, INSTANCE_UID, RETRIEVE_URL, FAILURE_REASON = "00081150", "00081155", "00081190", "00081197"
FAILED, REFERENCED, OTHER_FAILURES = "00081198", "00081199", "0008119A"


class TeamChoice(serializers.Serializer):
    team = VisibleField(Team, required=False)


class StoreView(APIView):
    authentication_classes = (BearerAuthentication,)
    schema = None

    def post(self, request: Request, study_uid: str | None = None) -> JsonResponse:
        choice = TeamChoice(data=request.query_params, context={"request": request})
        choice.is_valid(raise_exception=True)
        user, delivery = user_of(request), Delivery()
        team = owning_team(user, choice.validated_data.get("team"), IMPORTERS)
        items: dict[str, list[Any]] = {FAILED: [], REFERENCED: [], OTHER_FAILURES: []}
        # Django's own request, because REST framework finds no body in a chunked one.
        for content in parts_of(request._request, _boundary(request), MAX_BYTES):
            try:
                instance = delivery.take(user, team.pk, content, study_uid)
            except Refused as refusal:
                reason = {FAILURE_REASON: _attribute("US", refusal.status)}
                if refusal.instance_uid:
                    items[FAILED].append(_reference(refusal.class_uid, refusal.instance_uid) | reason)
                else:
                    items[OTHER_FAILURES].append(reason)
            else:
                items[REFERENCED].append(_reference(instance.class_uid, instance.uid) | {RETRIEVE_URL: {"vr": "UR"}})
        delivery.finish()
        status = 409 if not items[REFERENCED] else 202 if items[FAILED] or items[OTHER_FAILURES] else 200
        body = {RETRIEVE_URL: {"vr": "UR"}} | {tag: _attribute("SQ", *rows) for tag, rows in items.items() if rows}
        return JsonResponse(body, status=status, content_type="application/dicom+json")


def _boundary(request: Request) -> str:
    media_type, parameters = parse_header_parameters(request.content_type)
    part_type = parameters.get("type", "application/dicom").lower()
    if (media_type, part_type) != ("multipart/related", "application/dicom"):
        raise UnsupportedMediaType(media_type, 'Send multipart/related; type="application/dicom".')
    return parameters.get("boundary", "")


def _attribute(representation: str, *values: Any) -> dict[str, Any]:
    return {"vr": representation, "Value": values}


def _reference(class_uid: str, instance_uid: str) -> dict[str, Any]:
    return {CLASS_UID: _attribute("UI", class_uid), INSTANCE_UID: _attribute("UI", instance_uid)}
