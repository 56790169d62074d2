"""No page or list makes more queries because it has more rows."""

import inspect

from django.db import connection
from django.test.utils import CaptureQueriesContext

from apps.imaging.models import PseudoCt, Series
from apps.respiration.models import Comparison, Forecast, Session
from apps.triage.models import Casualty, ReferenceCheck, Scan, ScanUpload
from tests import samples as sampling
from tests.test_routes import ROUTES, address, one_of_everything, owner, samples  # noqa: F401

# Exports read row by row from storage, and the schema and the metrics have no rows.
NO_LISTS = (".csv", ".zip", ".pdf", ".xlsx", ".gz", "/schema/", "/docs/", "/metrics/")


def count_queries(client, path):
    with CaptureQueriesContext(connection) as queries:
        client.get(path)
    return len(queries)


def add_more_of_everything(first, monkeypatch):
    """Both beside the first rows and under them."""
    for name in ("second", "third", "fourth"):
        monkeypatch.setattr(sampling, "PRIVATE", name)
        more = inspect.unwrap(sampling.one_of_everything)(first["teams"])
        Scan.objects.filter(pk=more["scans"].pk).update(casualty=first["casualties"], digest=name.encode())
    Casualty.objects.update(incident=first["incidents"], patient=first["patients"])
    ScanUpload.objects.update(incident=first["incidents"])
    ReferenceCheck.objects.update(instrument=first["instruments"])
    Session.objects.update(patient=first["patients"])
    Comparison.objects.update(session=first["respiratory-sessions"])
    Forecast.objects.update(comparison=first["forecast-comparisons"])
    Series.objects.update(patient=first["patients"])
    PseudoCt.objects.update(series=first["image-series"])


def test_query_counts_do_not_grow_with_rows(owner, samples, monkeypatch):  # noqa: F811
    paths = [address(route, samples) for route in ROUTES if not route.endswith(NO_LISTS)]
    few = {path: count_queries(owner, path) for path in paths if owner.get(path).status_code == 200}

    add_more_of_everything(samples, monkeypatch)

    owner.get(samples["incidents"].get_absolute_url())  # Counts the people again, as it does once for each change.
    many = {path: count_queries(owner, path) for path in few}
    assert {"/incidents/", "/api/v1/scans/", "/fhir/Observation"} <= few.keys()
    assert {path: (few[path], many[path]) for path in few if many[path] > few[path]} == {}
