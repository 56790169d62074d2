"""What all resources share."""

from datetime import datetime
from typing import Any

from apps.interop.fhir.terms import TEST_DATA, Json


def resource(kind: str, pk: int, updated_at: datetime, simulated: bool, /, **elements: Any) -> Json:
    meta = {"lastUpdated": updated_at.isoformat(), "security": [TEST_DATA] if simulated else None}
    return without_empties({"resourceType": kind, "id": str(pk), "meta": meta, **elements})


def without_empties(value: Any) -> Any:
    """FHIR's JSON allows no null, and no empty string, array or object."""
    if isinstance(value, dict):
        return {name: kept for name, item in value.items() if _is_present(kept := without_empties(item))}
    if isinstance(value, list):
        return [kept for item in value if _is_present(kept := without_empties(item))]
    return value


def _is_present(value: Any) -> bool:
    return value not in (None, "", [], {})
