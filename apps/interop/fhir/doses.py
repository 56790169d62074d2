"""A casualty's present result as an Observation and as a DiagnosticReport."""

from collections.abc import Sequence
from typing import Any

from django.db.models import Count, Max

from apps.accounts.models import User
from apps.core.exports import NOTICE, SIMULATED
from apps.interop.fhir import terms
from apps.interop.fhir.resources import resource
from apps.interop.fhir.terms import Json
from apps.triage.documents.summary import SCOPE
from apps.triage.models import Calibration, Casualty, Event, Review, Scan
from apps.triage.science.vocabulary import Decision, Label
from apps.triage.services.review import SIGNED_OFF_AS

# HL7 defines these three against the threshold of the test. "Normal" would be wrong for a dose just under it.
INTERPRETATIONS = {
    Decision.ABOVE.value: {"system": terms.INTERPRETATION, "code": "POS", "display": "Positive"},
    Decision.BORDERLINE.value: {"system": terms.INTERPRETATION, "code": "E", "display": "Equivocal"},
    Decision.BELOW.value: {"system": terms.INTERPRETATION, "code": "NEG", "display": "Negative"},
}
UNREVIEWED_CHANGE = "This result has changed since it was signed off, and has not been signed off again."


class Doses:
    """Reads what a page of casualties needs, in a fixed number of queries."""

    def __init__(self, user: User, casualties: Sequence[Casualty]) -> None:
        self.team_ids = user.team_ids()
        scans = Scan.objects.filter(casualty__in=casualties, label=Label.VALID.value)
        self.measured_at = dict(scans.values_list("casualty").annotate(latest=Max("measured_at")))
        signatures = Event.objects.filter(casualty__in=casualties, text__startswith=SIGNED_OFF_AS)
        self.times_signed = dict(signatures.values_list("casualty").annotate(times=Count("pk")))
        used = Calibration.objects.filter(pk__in={pk for casualty in casualties for pk in casualty.calibrations})
        used = used.select_related("instrument").defer("metrics", "proposed_labels")
        self.instruments = {calibration.pk: calibration.instrument for calibration in used}

    def observation(self, casualty: Casualty) -> Json:
        interpretation = None if _is_stale(casualty) else INTERPRETATIONS.get(casualty.decision)
        return self._resource(
            "Observation",
            casualty,
            **_value(casualty),
            interpretation=interpretation and [_decision(casualty, interpretation)],
            note=[{"text": text} for text in _remarks(casualty)],
            bodySite={"text": "Tooth enamel"},
            method={"text": "Electron paramagnetic resonance (EPR) tooth dosimetry"},
            device=self._device(casualty),
            referenceRange=casualty.threshold_gy
            and [{"high": _gray(casualty.threshold_gy), "text": "Under the incident's triage threshold"}],
        )

    def report(self, casualty: Casualty) -> Json:
        finding = f"{casualty.get_decision_display()}."
        if casualty.dose_gy is not None:
            interval = f"95% interval {casualty.dose_low_gy:.2f} to {casualty.dose_high_gy:.2f} Gy"
            finding += f" Tooth-enamel dose {casualty.dose_gy:.2f} Gy ({interval})."
        return self._resource(
            "DiagnosticReport",
            casualty,
            result=[{"reference": f"Observation/{casualty.pk}"}],
            conclusion="\n".join([finding, *_remarks(casualty)]),
            conclusionCode=[_decision(casualty)],
        )

    def _resource(self, kind: str, casualty: Casualty, **elements: Any) -> Json:
        tag = {"system": f"{terms.INCIDENT_PREFIX}{casualty.incident_id}", "value": casualty.tag}
        is_known = casualty.patient and casualty.patient.team_id in self.team_ids
        subject: Json = {"reference": f"Patient/{casualty.patient_id}"} if is_known else {"identifier": tag}
        measured_at = self.measured_at.get(casualty.pk)
        drill = " (drill)" if casualty.incident.simulated else ""
        return resource(
            kind,
            casualty.pk,
            casualty.updated_at,
            casualty.incident.simulated,
            identifier=[tag],
            status=self._status(casualty),
            code={"coding": [terms.ABSORBED_DOSE], "text": f"Absorbed dose in tooth enamel{drill}"},
            subject={"type": "Patient", **subject},
            effectiveDateTime=measured_at and measured_at.isoformat(),
            issued=casualty.updated_at.isoformat(),
            **elements,
        )

    def _status(self, casualty: Casualty) -> str:
        if casualty.review == Review.PENDING or _is_stale(casualty):
            return "preliminary"
        has_changed = casualty.review == Review.RETURNED or self.times_signed.get(casualty.pk, 0) > 1
        return "amended" if has_changed else "final"

    def _device(self, casualty: Casualty) -> Json | None:
        """FHIR has room for one device, so of several it is that of the newest calibration."""
        instrument = self.instruments.get(max(casualty.calibrations, default=0))
        if instrument is None:
            return None
        return {
            "type": "Device",
            "identifier": {"system": terms.INSTRUMENT, "value": str(instrument.pk)},
            "display": instrument.name if instrument.team_id in self.team_ids else None,
        }


def observations(user: User, casualties: Sequence[Casualty]) -> list[Json]:
    return list(map(Doses(user, casualties).observation, casualties))


def reports(user: User, casualties: Sequence[Casualty]) -> list[Json]:
    return list(map(Doses(user, casualties).report, casualties))


def _is_stale(casualty: Casualty) -> bool:
    return casualty.threshold_gy not in (None, casualty.incident.threshold_gy)


def _value(casualty: Casualty) -> Json:
    if casualty.dose_gy is None:
        code = "temp-unknown" if casualty.scans_total else "not-performed"
        return {"dataAbsentReason": {"coding": [{"system": terms.ABSENT_REASON, "code": code}], "text": "Not measured"}}
    interval = {"low": _gray(casualty.dose_low_gy), "high": _gray(casualty.dose_high_gy)}
    return {
        "valueQuantity": _gray(casualty.dose_gy),
        "component": [{"code": {"text": "95% interval of the tooth-enamel dose"}, "valueRange": interval}],
    }


def _gray(dose: float | None) -> Json | None:
    return None if dose is None else {"value": dose, **terms.GRAY}


def _decision(casualty: Casualty, *standard_codings: Json) -> Json:
    own = {"system": terms.DECISION, "code": casualty.decision}
    return {"coding": [*standard_codings, own], "text": casualty.get_decision_display()}


def _remarks(casualty: Casualty) -> list[str]:
    remarks = [
        casualty.incident.simulated and SIMULATED,
        casualty.review == Review.RETURNED and UNREVIEWED_CHANGE,
        _is_stale(casualty) and "The threshold has changed, and this decision has yet to follow it.",
        casualty.reasons and f"Reasons: {'; '.join(casualty.reasons)}.",
        SCOPE,
        NOTICE,
    ]
    return [remark for remark in remarks if isinstance(remark, str)]
