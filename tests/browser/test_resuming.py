import hashlib
import io
import random
import re
import zipfile

import pytest
from playwright.sync_api import expect

from apps.core.zipping import zip_files
from tests.triage.station import scans_of

CREATE = """async ([route, name]) => {
  const { send } = await import("/static/radweb/requests.js");
  return (await send("POST", `/api/v1/${route}/`, { name })).id;
}"""
PIECES = re.compile(r"/parts/\d+/\?offset=(\d+)")
FILES = scans_of("R1", 0, scans=2) | scans_of("Ré2", 0, seed=1, scans=2) | {"large.bin": random.randbytes(17 * 2**20)}


@pytest.fixture
def upload(page, request):
    """Sends a file or a folder from the page of a new incident."""
    name = request.node.name[:60]
    page.evaluate(CREATE, ["instruments", name])
    page.goto(f"/incidents/{page.evaluate(CREATE, ['incidents', name])}/")

    def submit(path):
        page.get_by_label("Instrument", exact=True).select_option(label=name)
        page.get_by_label("Choose a folder" if path.is_dir() else "Choose files").set_input_files(path)
        page.get_by_role("button", name="Upload").click()

    return submit


def stored_archive(page):
    expect(page.locator("#tile-all strong")).to_have_text("2")
    uploads = page.request.get("/api/v1/uploads/?page_size=1000").json()["results"]
    newest = max(uploads, key=lambda upload: upload["id"])
    [archive] = newest["archives"]
    return page.request.get(f"/api/v1/uploads/{newest['id']}/archives/{archive['id']}.zip").body()


@pytest.mark.parametrize("as_folder", [False, True])
def test_a_large_upload_outlasts_a_failure_and_a_reload(page, upload, tmp_path, expected_statuses, as_folder):
    expected_statuses.add(502)
    chosen = tmp_path / ("scans" if as_folder else "scans.zip")
    if as_folder:
        for path, content in FILES.items():
            (chosen / path).parent.mkdir(parents=True, exist_ok=True)
            (chosen / path).write_bytes(content)
    else:
        chosen.write_bytes(zip_files(FILES))
    offsets = []

    def fail_some(route):
        offsets.append(int(PIECES.search(route.request.url)[1]))
        if len(offsets) == 2 or len(offsets) > 3:
            route.fulfill(status=502)
        else:
            route.continue_()

    page.route(PIECES, fail_some)
    upload(chosen)
    while len(offsets) < 4:
        page.wait_for_event("requestfinished")
    expect(page.get_by_text("No answer from the server")).to_be_visible()
    assert offsets[0] < offsets[1] == offsets[2] < offsets[3]

    page.reload()
    page.unroute(PIECES)
    with page.expect_request(PIECES) as resumed:
        upload(chosen)
    assert int(PIECES.search(resumed.value.url)[1]) == offsets[3]
    stored = stored_archive(page)
    if as_folder:
        with zipfile.ZipFile(io.BytesIO(stored)) as archive:
            assert {name.removeprefix("scans/"): archive.read(name) for name in archive.namelist()} == FILES
    else:
        assert hashlib.sha256(stored).digest() == hashlib.sha256(chosen.read_bytes()).digest()
