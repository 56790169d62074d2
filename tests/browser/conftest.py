"""A real browser against a real radweb."""

import os
import re
import shutil
from pathlib import Path

import pytest
from axe_playwright_python.sync_playwright import Axe
from playwright.sync_api import expect, sync_playwright

DESKTOP = {"width": 1366, "height": 900}
TABLET = {"width": 768, "height": 1024}
PATIENCE_MS = 30_000

expect.set_options(timeout=PATIENCE_MS)


def serious_violations(page):
    """What axe-core finds, with everything unfolded for the while."""
    folded = page.evaluate_handle("[...document.querySelectorAll('details:not([open])')]")
    folded.evaluate("(all) => all.forEach((details) => { details.open = true; })")
    violations = Axe().run(page).response["violations"]
    folded.evaluate("(all) => all.forEach((details) => { details.open = false; })")
    return [
        (violation["id"], node["html"])
        for violation in violations
        if violation["impact"] in ("serious", "critical")
        for node in violation["nodes"]
    ]


@pytest.fixture(scope="session")
def chromium():
    found = shutil.which("chromium") or shutil.which("chromium-browser") or shutil.which("google-chrome")
    return found or pytest.skip("chromium is not on PATH.")


@pytest.fixture
def browser(chromium):
    """One for each test: while Playwright runs, its event loop makes Django refuse every query in this thread."""
    with sync_playwright() as playwright, playwright.chromium.launch(executable_path=chromium) as launched:
        yield launched


@pytest.fixture
def expected_statuses():
    """Chromium logs each refused request as an error. A test that provokes one adds its status to this set."""
    return set()


@pytest.fixture
def open_page(browser, running_radweb, expected_statuses):
    """Opens signed-out pages that share no cookies. A console error or a request to another host fails the test."""
    faults = []

    def check_message(message):
        refusal = re.search(r"responded with a status of (\d+)", message.text)
        if message.type == "error" and not (refusal and int(refusal[1]) in expected_statuses):
            faults.append(f"{message.text} ({message.location['url']})")

    def stop_outside_request(route):
        faults.append(f"request to {route.request.url}")
        route.abort()

    def open_one():
        context = browser.new_context(base_url=running_radweb.url, viewport=DESKTOP)
        context.set_default_timeout(PATIENCE_MS)
        context.route(re.compile(rf"^(?!{re.escape(running_radweb.url.rstrip('/'))}/)"), stop_outside_request)
        context.on("console", check_message)
        context.on("weberror", lambda error: faults.append(str(error.error)))
        context.on("dialog", lambda dialog: dialog.accept())
        return context.new_page()

    yield open_one
    assert faults == []


@pytest.fixture
def sign_in():
    def submit(page, username, password):
        page.goto("/sign-in/")
        page.get_by_label("User name").fill(username)
        page.get_by_label("Password").fill(password)
        with page.expect_navigation():
            page.get_by_label("Password").press("Enter")
        return page

    return submit


@pytest.fixture
def page(open_page, sign_in, running_radweb):
    """Signed in as admin, on the start page. Addresses may be relative, and questions are answered with OK."""
    signed_in = sign_in(open_page(), "admin", running_radweb.admin_password)
    expect(signed_in.get_by_role("button", name="Sign out")).to_be_visible()
    return signed_in


@pytest.fixture
def screenshot(page):
    """Checks that the page is accessible, and fits a tablet and a desktop. $RADWEB_SCREENSHOTS keeps both pictures."""

    def take(name, of=page):
        for suffix, size in (("-tablet", TABLET), ("", DESKTOP)):
            of.set_viewport_size(size)
            if folder := os.getenv("RADWEB_SCREENSHOTS"):
                of.wait_for_timeout(300)  # Plots redraw a moment after a resize.
                of.screenshot(path=Path(folder, f"{name}{suffix}.png"), full_page=True)
            expect(of.locator("html")).to_have_js_property("scrollWidth", size["width"])
        assert serious_violations(of) == [], name

    return take
