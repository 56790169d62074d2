import zipfile

from playwright.sync_api import expect

from apps.core.zipping import zip_files
from apps.imaging.science.export import nifti_bytes
from tests.imaging.department import EFFORT, cohort, head
from tests.imaging.dicom_files import mr_series


def choose(page, name, content):
    page.get_by_label("Choose files").first.set_input_files(
        {"name": name, "mimeType": "application/zip", "buffer": content}
    )


def test_from_upload_to_export(page, screenshot):
    page.get_by_role("link", name="Imaging", exact=True).click()
    page.get_by_role("link", name="Pseudo-CT models").click()
    choose(page, "cohort.zip", cohort())
    page.get_by_label("The files are simulated").check()
    page.get_by_label("Name, if any").fill("Phantoms")
    page.get_by_label("Effort").fill(str(EFFORT))
    screenshot("pseudo-ct-models")
    page.get_by_role("button", name="Train").click()
    expect(page.get_by_role("rowheader", name="plain water")).to_be_visible(timeout=240_000)
    page.get_by_role("button", name="Approve").click()
    expect(page.get_by_text("Approved", exact=True)).to_be_visible()
    screenshot("pseudo-ct-model")

    page.get_by_role("link", name="Imaging", exact=True).click()
    choose(page, "mr.zip", zip_files(mr_series(head().t1, patient_id="HEAD-1", patient_name="Test^Head").items()))
    page.get_by_label("These are simulated").check()
    page.get_by_role("button", name="Upload").click()
    expect(page.get_by_text("1 volume stored")).to_be_visible()
    mr = page.locator("tbody a").first.get_attribute("href")
    page.get_by_label("Patient", exact=True).select_option(label="Test, Head (HEAD-1)")
    choose(page, "ct.nii.gz", nifti_bytes(head().ct, "simulated"))
    with page.expect_navigation():
        page.get_by_role("button", name="Upload").click()
    expect(page.get_by_text("1 volume stored")).to_be_visible()
    screenshot("images")

    page.goto(mr)
    expect(page.locator(".plane:not([data-slice=''])")).to_have_count(3)
    screenshot("series")
    page.get_by_label("Model", exact=True).select_option(label="Phantoms v1, approved")
    page.get_by_role("button", name="Make pseudo-CT").click()
    page.get_by_role("button", name="Compare").click(timeout=120_000)
    expect(page.get_by_role("heading", name="Against CT")).to_be_visible(timeout=120_000)
    expect(page.get_by_text("Pseudo-CT − CT:")).to_be_visible()

    axial = page.locator(".plane").first
    expect(page.locator(".plane:not([data-slice=''])")).to_have_count(3)
    before = int(axial.get_attribute("data-slice"))
    page.get_by_label("Pseudo-CT, axial").hover()
    expect(page.locator(".readout")).to_contain_text(" HU · CT ")
    page.get_by_label("Pseudo-CT, axial").dispatch_event("wheel", {"deltaY": -100})
    expect(axial).to_have_attribute("data-slice", str(before + 1))
    screenshot("pseudo-ct")

    if page.get_by_role("heading", name="Not for planning").count():
        page.get_by_label("Why it is fit").fill("A phantom")
        page.get_by_role("button", name="Sign", exact=True).click()
    with page.expect_download() as download:
        page.get_by_role("link", name="DICOM CT series").click()
    with zipfile.ZipFile(download.value.path()) as archive:
        assert len(archive.namelist()) >= head().t1.voxels.shape[2]
