"""The demo, and one page of each kind that links lead to in it, at the width of a tablet.

Pages that only a form leads to are checked by `screenshot` in their own tests.
"""

import csv
import io
import re
from collections import deque

import pytest

from radweb.demo.client import Client
from tests.browser.conftest import TABLET, serious_violations
from tests.services import RunningRadweb, free_port

FIRST_TEAM = 1
LINKED_PATHS = "[...document.links].filter((a) => a.origin === location.origin).map((a) => a.pathname)"


@pytest.fixture(scope="module")
def running_radweb():
    """Its own, so that the demo's records are not in the way of other tests."""
    with RunningRadweb() as radweb:
        radweb.printed = radweb.command("demo", "--url", radweb.url)
        radweb.api = api = Client(radweb.url, radweb.command("token", "admin"))
        peer = {"team": FIRST_TEAM, "name": "Scanner", "ae_title": "MR1"}
        api.post("dicom-callers/", **peer, address="127.0.0.1", filed_by=api.get("me/")["id"])
        api.post("dicom-destinations/", **peer, host="127.0.0.1", port=free_port())
        api.post("webhooks/", team=FIRST_TEAM, url=f"{radweb.url}/nothing", jobs=False)
        yield radweb


def test_the_demo_runs_a_marked_drill_once(running_radweb):
    printed, api = running_radweb.printed, running_radweb.api
    [drill] = api.get("incidents/", name="Demo drill")["results"]
    assert f"{running_radweb.url}/incidents/{drill['id']}/" in printed
    report = list(csv.DictReader(io.StringIO(api.request("GET", f"incidents/{drill['id']}/report.csv").text)))
    assert {row["simulated"] for row in report} == {"true"}
    assert {row["decision"] for row in report} >= {"above_threshold", "below_threshold"}

    jobs = api.get("jobs/", page_size=1000)["results"]
    assert running_radweb.command("demo", "--url", running_radweb.url) == printed
    assert api.get("jobs/", page_size=1000)["results"] == jobs


def walk(page):
    """Open each kind of page once, and yield its path with N for each number."""
    waiting, seen = deque(["/incidents/"]), {"/"}
    while waiting:
        path = waiting.popleft()
        kind = re.sub(r"\d+", "N", path)
        if kind in seen or path.startswith(("/api/", "/static/", "/fhir/")):
            continue
        seen.add(kind)
        assert page.goto(path).ok, path
        page.wait_for_function("() => !document.querySelector('.plot:not(:has(.main-svg))')")
        yield kind
        waiting.extend(page.evaluate(LINKED_PATHS))


def test_axe_finds_nothing_serious_on_the_pages_of_the_demo(page):
    page.set_viewport_size(TABLET)

    found = {kind: serious_violations(page) for kind in walk(page)}

    assert {"/casualties/N/", "/breathing/forecasts/N/", "/imaging/pseudo-cts/N/", "/teams/webhooks/N/"} <= set(found)
    assert {kind: violations for kind, violations in found.items() if violations} == {}


def test_axe_finds_nothing_serious_on_the_api_reference_an_error_or_the_sign_in(page, expected_statuses):
    expected_statuses.add(404)
    page.set_viewport_size(TABLET)
    for path in ("/api/v1/docs/", "/casualties/0/"):
        page.goto(path)
        assert serious_violations(page) == [], path
    with page.expect_navigation():
        page.get_by_role("button", name="Sign out").click()
    assert serious_violations(page) == []
