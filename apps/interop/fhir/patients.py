"""A patient as a Patient resource, and back."""

from collections.abc import Collection, Sequence
from typing import Any

from rest_framework import serializers

from apps.accounts.models import User
from apps.interop.fhir import terms
from apps.interop.fhir.resources import resource
from apps.interop.fhir.terms import Json
from apps.patients.models import Patient


def patient_resources(user: User, patients: Sequence[Patient]) -> list[Json]:
    return [
        resource(
            "Patient",
            patient.pk,
            patient.updated_at,
            patient.simulated,
            identifier=[{"system": terms.system_of(patient.issuer), "value": patient.identifier}],
            name=[{"family": patient.family_name, "given": patient.given_name.split()}],
            gender=patient.sex,
            birthDate=patient.birth_date and patient.birth_date.isoformat(),
            managingOrganization={"identifier": {"system": terms.TEAM, "value": str(patient.team_id)}},
        )
        for patient in patients
    ]


class Identifier(serializers.Serializer):
    use = serializers.CharField(default="")
    system = serializers.CharField(default="")
    value = serializers.CharField()


class HumanName(serializers.Serializer):
    use = serializers.CharField(default="")
    family = serializers.CharField(default="")
    given = serializers.ListField(child=serializers.CharField(), default=list)


class Coding(serializers.Serializer):
    code = serializers.CharField(default="")


class Meta(serializers.Serializer):
    security = Coding(many=True, required=False)
    tag = Coding(many=True, required=False)


class Reference(serializers.Serializer):
    identifier = Identifier(required=False)


class PatientResource(serializers.Serializer):
    """The elements that radweb keeps."""

    resourceType = serializers.ChoiceField(["Patient"])
    meta = Meta(required=False)
    identifier = Identifier(many=True, allow_empty=False)
    name = HumanName(many=True, allow_empty=False)
    gender = serializers.CharField(default="")
    birthDate = serializers.DateField(default=None, input_formats=["%Y-%m-%d"])
    managingOrganization = Reference(required=False)


def registry_fields(body: Any, searched_keys: Collection[tuple[str | None, str]]) -> Json:
    """Of several identifiers it keeps the one that a conditional create searched for, so that a repeat finds it."""
    given = PatientResource(data=body)
    given.is_valid(raise_exception=True)
    patient = given.validated_data
    searched = [
        each
        for each in patient["identifier"]
        if (each["system"], each["value"]) in searched_keys or (None, each["value"]) in searched_keys
    ]
    key, name = _preferred(searched or patient["identifier"]), _preferred(patient["name"])
    labels = [coding["code"] for codings in patient.get("meta", {}).values() for coding in codings]
    fields = {
        "issuer": terms.issuer_of(key["system"]),
        "identifier": key["value"],
        "family_name": name["family"],
        "given_name": " ".join(name["given"]),
        "sex": patient["gender"],
        "birth_date": patient["birthDate"],
        "simulated": terms.TEST_DATA["code"] in labels,
    }
    team = patient.get("managingOrganization", {}).get("identifier", {})
    return fields | ({"team": team["value"]} if team.get("system") == terms.TEAM else {})


def _preferred(choices: list[Json]) -> Json:
    return min(choices, key=lambda each: {"official": 0, "usual": 1, "": 2}.get(each["use"], 3))
