from playwright.sync_api import expect

from apps.triage.science.simulator import INSTRUMENTS, person_files


def choose_scans(page, seed):
    files = person_files(INSTRUMENTS[0], "scan", 0, seed, scans=2) | {"scan/scan_9.DSC": b"cut short"}
    page.get_by_label("Choose files").set_input_files(
        [
            {"name": path.partition("/")[2], "mimeType": "text/plain", "buffer": content}
            for path, content in files.items()
        ]
    )


def lose_the_answer(route):
    route.fetch()
    route.fulfill(status=502)


def test_a_registered_person_is_measured_and_their_tag_is_used_once(page, screenshot, expected_statuses):
    page.goto("/instruments/")
    page.get_by_label("Name").fill("Tent")
    with page.expect_navigation():
        page.get_by_role("button", name="Add instrument").click()
    page.goto("/incidents/")
    page.get_by_label("Name").fill("Stadium")
    with page.expect_navigation():
        page.get_by_role("button", name="Open incident").click()

    with page.expect_navigation():
        page.get_by_role("link", name="Reception").click()
    page.get_by_label("Tag", exact=True).fill("S1")
    page.get_by_label("Tag", exact=True).press("Enter")
    page.get_by_label("Minutes from exposure").fill("45")
    page.get_by_role("button", name="Register").click()
    expect(page.get_by_role("heading", name="1 waiting")).to_be_visible()
    expect(page.get_by_text("Registered S1.")).to_be_visible()
    screenshot("reception")

    with page.expect_navigation():
        page.get_by_role("link", name="Station", exact=True).click()
    page.get_by_label("Instrument").select_option(label="Tent")
    page.reload()
    page.get_by_label("Tag", exact=True).fill("S1")
    expected_statuses.add(502)
    page.route("**/uploads/", lose_the_answer, times=1)
    choose_scans(page, seed=1)
    page.get_by_role("button", name="Send again").click()
    expect(page.locator("#outcomes h2")).to_contain_text("more scans")
    expect(page.locator("#outcomes")).to_contain_text("scan_9.DSC")

    choose_scans(page, seed=2)
    expect(page.get_by_text("Nothing was sent")).to_be_visible()
    expect(page.locator("#outcomes section")).to_have_count(1)
    screenshot("station")
    page.get_by_role("button", name="More scans for S1").click()
    expect(page.get_by_label("Tag", exact=True)).to_have_value("S1")

    page.get_by_label("Tag", exact=True).fill("S2")
    choose_scans(page, seed=1)
    expect(page.locator("#outcomes section").last).to_contain_text("same scans are filed under S2")
