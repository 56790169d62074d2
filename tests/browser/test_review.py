from playwright.sync_api import expect


def test_from_a_clearance_to_a_recall_and_a_new_sign_off(page, screenshot):
    def press(name):
        with page.expect_navigation():
            page.get_by_role("button", name=name, exact=True).click()

    def create(route, **fields):
        token = page.locator("body").get_attribute("data-csrf")
        return page.request.post(f"/api/v1/{route}/", data=fields, headers={"X-CSRFToken": token}).json()["id"]

    incident = create("incidents", name="Review drill", simulated=True)
    page.goto(f"/casualties/{create('casualties', incident=incident, casualty='R1', contact='555 0100')}/")
    page.get_by_text("Override the decision").click()
    page.get_by_label("Decision", exact=True).select_option("below_threshold")
    page.get_by_label("Reason").fill("Was out of town")
    press("Override")
    press("Sign off R1")
    page.get_by_label("Suspected neutron exposure").check()
    press("Record")
    page.get_by_text("Wrong tag or wrong scans").click()
    page.get_by_label("Correct the tag to").fill("R2")
    press("Correct")
    expect(page.get_by_text("To be recalled.", exact=True)).to_be_visible()
    screenshot("casualty-recalled")

    page.get_by_role("link", name="Recalls and sign-off").click()
    expect(page.locator("#recalls")).to_contain_text("555 0100")
    screenshot("review")
    press("Acknowledge the recall of R2")
    press("Sign off R2")
    expect(page.get_by_role("heading", name="To be recalled: 0")).to_be_visible()
    expect(page.get_by_role("heading", name="Changed since sign-off: 0")).to_be_visible()
