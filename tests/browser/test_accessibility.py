"""One page of each kind that links lead to in the triage and breathing demos, at the width of a tablet."""

import re
from collections import deque

import pytest
from axe_playwright_python.sync_playwright import Axe

from radweb.demo import respiration, triage
from radweb.demo.client import Client
from tests.browser.conftest import TABLET
from tests.services import RunningRadweb

FIRST_TEAM = 1
LINKED_PATHS = "[...document.links].filter((a) => a.origin === location.origin).map((a) => a.pathname)"
UNFOLD = "document.querySelectorAll('details').forEach((details) => { details.open = true; })"


@pytest.fixture(scope="module")
def running_radweb():
    """Its own, so that the demo's records are not in the way of other tests."""
    with RunningRadweb() as radweb:
        api = Client(radweb.url, radweb.command("token", "admin"))
        for demo in (triage, respiration):
            demo.run(api, FIRST_TEAM)
        yield radweb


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


def serious_violations(page):
    page.evaluate(UNFOLD)
    return [
        (violation["id"], node["html"])
        for violation in Axe().run(page).response["violations"]
        if violation["impact"] in ("serious", "critical")
        for node in violation["nodes"]
    ]


def test_axe_finds_nothing_serious_on_the_pages_of_the_demo(page):
    page.set_viewport_size(TABLET)

    found = {kind: serious_violations(page) for kind in walk(page)}

    assert {"/casualties/N/", "/breathing/forecasts/N/", "/teams/N/dicom/"} <= set(found)
    assert {kind: violations for kind, violations in found.items() if violations} == {}
