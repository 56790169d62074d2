from django.utils import timezone

from apps.interop.fhir.catalogue import PATIENT, RESOURCE_TYPES, ResourceType
from apps.interop.fhir.terms import MEDIA_TYPE, Json


def capability_statement(base_url: str) -> Json:
    return {
        "resourceType": "CapabilityStatement",
        "status": "active",
        "date": timezone.localdate().isoformat(),
        "kind": "instance",
        "software": {"name": "radweb"},
        "implementation": {"description": "Patients and their tooth-enamel doses", "url": base_url},
        "fhirVersion": "4.0.1",
        "format": [MEDIA_TYPE, "json"],
        "rest": [
            {
                "mode": "server",
                "security": {"description": "Send a radweb API token in the header `Authorization: Bearer TOKEN`."},
                "resource": [_capabilities_of(kind) for kind in RESOURCE_TYPES],
            }
        ],
    }


def _capabilities_of(kind: ResourceType) -> Json:
    interactions = ["read", "search-type", *(["create"] if kind is PATIENT else [])]
    unmodified = {name: each for name, each in kind.parameters(()).items() if name.isidentifier()}
    return {
        "type": kind.name,
        "interaction": [{"code": code} for code in interactions],
        "versioning": "no-version",
        "conditionalCreate": kind is PATIENT,
        "searchParam": [{"name": name, "type": each.type} for name, each in unmodified.items()],
    }
