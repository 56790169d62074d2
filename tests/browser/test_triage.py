import csv

from playwright.sync_api import expect

from apps.triage.science.simulator import INSTRUMENTS, calibration_archive, incident_archive, person_files

SPECTROMETER = INSTRUMENTS[0]
DROP = """(files) => {
  const dataTransfer = new DataTransfer();
  for (const [name, bytes] of files) dataTransfer.items.add(new File([new Uint8Array(bytes)], name));
  document.querySelector(".dropzone").dispatchEvent(new DragEvent("drop", { dataTransfer, bubbles: true }));
}"""


def choose_archive(page, content):
    page.get_by_label("Choose files").set_input_files(
        {"name": "scans.zip", "mimeType": "application/zip", "buffer": content}
    )


def test_from_sign_in_to_the_report(page, screenshot, tmp_path):
    page.get_by_role("link", name="Instruments", exact=True).click()
    page.get_by_label("Name").fill("Station 1")
    page.get_by_role("button", name="Add instrument").click()
    choose_archive(page, calibration_archive(SPECTROMETER, seed=1, teeth=22, scans=16))
    screenshot("instrument")
    page.get_by_label("These scans are simulated").check()
    page.get_by_role("button", name="Calibrate").click()
    expect(page.locator(".plot .main-svg").first).to_be_visible(timeout=120_000)
    screenshot("calibration")
    page.get_by_role("button", name="Save and approve").click()
    expect(page.get_by_text("Approved by admin")).to_be_visible()

    page.get_by_role("link", name="Incidents", exact=True).click()
    page.get_by_label("Name").fill("Harbour drill")
    page.get_by_label("This is a drill").check()
    page.get_by_role("button", name="Open incident").click()
    expect(page.get_by_text("Nobody here yet")).to_be_visible()
    screenshot("incident-empty")
    archive, truth = incident_archive(SPECTROMETER, seed=2, people=60)
    page.get_by_label("Instrument", exact=True).select_option(label="Station 1")
    choose_archive(page, archive)
    page.get_by_role("button", name="Upload").click()
    expect(page.locator("#tile-all strong")).to_have_text("60")
    expect(page.locator("#distribution .bars .point").first).to_be_attached()
    screenshot("incident")

    with page.expect_download() as download:
        page.get_by_role("link", name="report.csv").click()
    with download.value.path().open() as report:
        decisions = {row["casualty"]: row["decision"] for row in csv.DictReader(report)}
    assert decisions.keys() == truth.doses_gy.keys()
    assert all(truth.doses_gy[tag] < 2.5 for tag, decision in decisions.items() if decision == "below_threshold")

    for path, content in person_files(SPECTROMETER, "F1", 0, seed=3).items():
        (tmp_path / "F1").mkdir(exist_ok=True)
        (tmp_path / path).write_bytes(content)
    page.get_by_label("Choose a folder").set_input_files(tmp_path / "F1")
    page.get_by_role("button", name="Upload").click()
    expect(page.locator("#tile-all strong")).to_have_text("61")

    loose = person_files(SPECTROMETER, "L1", 4, seed=4, scans=8) | {"L1/L1_9.DSC": b"cut short"}
    page.evaluate(DROP, [[path.removeprefix("L1/"), list(content)] for path, content in loose.items()])
    expect(page.get_by_text("17 files")).to_be_visible()
    page.get_by_role("button", name="Upload").click()
    page.get_by_role("link", name="See the rejected files").click()
    expect(page.get_by_role("cell", name="L1_9.DSC", exact=True)).to_be_visible()
    screenshot("upload")
    page.get_by_role("link", name="Go to the results").click()

    page.get_by_label("Find by tag").fill("l1")
    page.get_by_label("Find by tag").press("Enter")
    expect(page.locator("#people tbody tr")).to_have_count(1)
    page.get_by_role("link", name="L1").click()
    expect(page.get_by_role("heading", name="Above threshold")).to_be_visible()
    page.get_by_label("Tooth volume").fill("105")
    page.get_by_role("button", name="Save").click()
    expect(page.get_by_text("Details changed by admin")).to_be_visible()
    expect(page.locator(".plot:has(.main-svg)")).to_have_count(2)
    screenshot("casualty")

    for name in ("Incidents", "Models", "Jobs"):
        page.get_by_role("link", name=name, exact=True).click()
        expect(page.get_by_role("heading", level=1)).to_have_text(name)
        screenshot(name.lower())
