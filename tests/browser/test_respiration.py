import pytest
from playwright.sync_api import expect
from websockets.exceptions import InvalidStatus
from websockets.sync.client import connect

from radweb.demo.client import Client
from tests.respiration.clinic import breathing


@pytest.fixture
def patient(running_radweb):
    api = Client(running_radweb.url, running_radweb.command("token", "admin"))
    team = min(team["id"] for team in api.get("teams/")["results"])
    return api.find_or_create("patients/", {"identifier": "BREATH-1"}, family_name="Test", team=team)["id"]


def test_from_upload_to_the_comparison_table(patient, page, screenshot):
    page.get_by_role("link", name="Breathing", exact=True).click()
    page.get_by_label("Patient", exact=True).select_option(str(patient))
    headerless = breathing(seconds=70).partition(b"\n")[2]
    page.get_by_label("Choose files").set_input_files(
        {"name": "trace.txt", "mimeType": "text/plain", "buffer": headerless}
    )
    page.get_by_label("This is simulated").check()
    page.get_by_role("button", name="Upload").click()
    expect(page.locator(".plot:has(.main-svg)")).to_have_count(4)
    screenshot("session-question")
    page.get_by_label("Unit of position").select_option("mm")
    page.get_by_label("Columns, in order").fill("time,si,ap,lr")
    page.get_by_role("button", name="Read the file").click()
    expect(page.get_by_text("Irregularity")).to_be_visible()
    screenshot("session")
    session = page.url

    page.get_by_role("button", name="Compare").click()
    expect(page.get_by_text("Lowest")).to_have_count(3, timeout=180_000)
    expect(page.locator("tbody tr")).to_have_count(27)
    screenshot("comparison")
    page.locator("tbody a").nth(9).click()
    expect(page.locator(".plot:has(.main-svg)")).to_have_count(5)
    screenshot("forecast")

    page.goto(session)
    page.get_by_role("link", name="Replay live").click()
    page.get_by_role("button", name="Start").click()
    expect(page.get_by_role("status")).to_have_text("Reliable", timeout=60_000)
    screenshot("replay")
    page.get_by_role("button", name="Stop").click()
    expect(page.get_by_role("status")).to_have_text("Stopped")


def test_a_cookie_opens_the_socket_only_from_our_own_pages(patient, page, running_radweb):
    address = f"{running_radweb.url.replace('http', 'ws')}/ws/v1/forecast/?patient={patient}&horizon_ms=300"
    cookie = {"Cookie": "; ".join(f"{each['name']}={each['value']}" for each in page.context.cookies())}
    with connect(address, additional_headers=cookie, origin=running_radweb.url, proxy=None) as stream:
        assert stream.response.status_code == 101
    for origin in ("http://elsewhere.invalid", None):
        with (
            pytest.raises(InvalidStatus, match="403"),
            connect(address, additional_headers=cookie, origin=origin, proxy=None),
        ):
            pass
