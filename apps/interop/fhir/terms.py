"""The codes and identifier systems that radweb's resources use."""

import re
from typing import Any
from urllib.parse import quote, unquote

Json = dict[str, Any]

MEDIA_TYPE = "application/fhir+json"
HL7 = "http://terminology.hl7.org/CodeSystem"
TEST_DATA = {"system": f"{HL7}/v3-ActReason", "code": "HTEST", "display": "test health data"}
ABSORBED_DOSE = {"system": "http://dicom.nema.org/resources/ontology/DCM", "code": "128513", "display": "Absorbed Dose"}
GRAY = {"unit": "Gy", "system": "http://unitsofmeasure.org", "code": "Gy"}
INTERPRETATION = f"{HL7}/v3-ObservationInterpretation"
ABSENT_REASON = f"{HL7}/data-absent-reason"

DECISION = "urn:radweb:decision"
INSTRUMENT = "urn:radweb:instrument"
TEAM = "urn:radweb:team"
INCIDENT_PREFIX = "urn:radweb:incident:"
ISSUER_PREFIX = "urn:radweb:issuer:"
URI = re.compile(r"(https?://|urn:)\S+")


def system_of(issuer: str) -> str:
    """FHIR wants a URI, and an issuer may be any text."""
    if not issuer or (URI.fullmatch(issuer) and not issuer.startswith(ISSUER_PREFIX)):
        return issuer
    return ISSUER_PREFIX + quote(issuer, safe="")


def issuer_of(system: str) -> str:
    return unquote(system.removeprefix(ISSUER_PREFIX)) if system.startswith(ISSUER_PREFIX) else system
