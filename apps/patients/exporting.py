"""All that is known of a person, as one ZIP."""

from collections.abc import Iterator

from apps.accounts.models import User
from apps.core.exports import NOTICE, SIMULATED, SOFTWARE
from apps.patients.holdings import HOLDERS
from apps.patients.models import Patient
from apps.patients.packing import Entry, as_json, fields_of, zip_chunks


def export_chunks(user: User, patient: Patient) -> Iterator[bytes]:
    return zip_chunks(_entries(user, patient))


def _entries(user: User, patient: Patient) -> Iterator[Entry]:
    notices = [NOTICE, SIMULATED] if patient.simulated else [NOTICE]
    yield as_json("patient.json", fields_of(patient) | {"software": SOFTWARE, "notices": notices})
    for holder in HOLDERS:
        yield from holder.export(user, patient)
