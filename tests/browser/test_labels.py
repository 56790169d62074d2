import re
import time

from playwright.sync_api import expect

from apps.triage.science.simulator import INSTRUMENTS, calibration_archive
from tests.browser.test_triage import choose_archive
from tests.triage.station import without


def test_corrections_by_key_and_click_outlast_a_page_and_train_the_next_version(page, screenshot):
    page.goto("/instruments/")
    page.get_by_label("Name").fill("Unlabelled")
    page.get_by_role("button", name="Add instrument").click()
    choose_archive(page, without("labels.csv", calibration_archive(INSTRUMENTS[0], seed=1, teeth=8, scans=12)))
    page.get_by_role("button", name="Calibrate").click()
    page.wait_for_url("**/calibrations/*/")
    # The proposals are there long before the training ends.
    review, deadline = page.get_by_role("link", name="Review the labels"), time.monotonic() + 120
    while not review.is_visible() and time.monotonic() < deadline:
        page.wait_for_timeout(500)
        page.reload()
    review.click()

    first = page.locator(".sketch").first
    expect(first).to_be_focused()
    page.keyboard.press("2" if first.get_attribute("data-label") == "disturbed" else "3")
    expect(first).to_have_class(re.compile("corrected"))
    expect(page.locator(".sketch").nth(1)).to_be_focused()
    screenshot("labels")
    page.get_by_role("link", name="Next").click()
    expect(page.get_by_text("1 correction,")).to_be_visible()
    page.locator(".sketch[data-label=disturbed]").first.get_by_role("button", name="No signal").click()
    page.get_by_role("button", name="Train the next version").click()
    expect(page.get_by_role("heading", level=1)).to_contain_text("Calibration, version 2")
    expect(page.get_by_text("with 2 corrected by a physicist")).to_be_visible()
