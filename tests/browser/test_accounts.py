import re

import httpx
from playwright.sync_api import expect


def press(page, name):
    page.get_by_role("button", name=name).click()


def follow(page, name):
    page.get_by_role("link", name=name, exact=True).click()


def test_a_new_user_is_added_locked_out_and_let_in_again(
    page, open_page, sign_in, screenshot, expected_statuses, running_radweb
):
    expected_statuses.update({409, 429})
    running_radweb.command("adduser", "clinician-b", "--team", "Ward B", "--role", "clinician")
    # Not as admin, whom the other tests expect to be in one team.
    printed = running_radweb.command("adduser", "administrator-c", "--team", "Ward C", "--role", "administrator")
    sign_in(page, "administrator-c", printed.split()[-1])
    follow(page, "Teams")
    screenshot("teams")
    page.get_by_label("Name").fill("Ward A")
    press(page, "Create team")
    page.locator("#new-user").get_by_label("User name").fill("operator-a")
    page.locator("#new-user").get_by_label("Operator").check()
    press(page, "Create user")
    password = page.locator("#secret").inner_text()
    screenshot("new-password")
    follow(page, "Done")
    page.get_by_text("Add someone who has an account").click()
    page.locator("#existing-user").get_by_label("User name").fill("clinician-b")
    page.locator("#existing-user").get_by_label("Clinician").check()
    press(page, "Add to team")
    expect(page.get_by_role("row", name="clinician-b")).to_contain_text("Clinician")
    screenshot("team")

    visitor = sign_in(open_page(), "operator-a", "wrong")
    screenshot("sign-in", visitor)
    for _ in range(4):
        sign_in(visitor, "operator-a", "wrong")
    expect(visitor.get_by_text("Wait 15 minutes")).to_be_visible()
    screenshot("locked-out", visitor)

    follow(page, "operator-a")
    screenshot("member")
    press(page, "Unlock")
    expect(page.locator(".badge")).to_have_text("Active")
    page.get_by_label("Physicist").check()
    press(page, "Save roles")
    expect(page.get_by_role("row", name="operator-a")).to_contain_text("Operator, Physicist")
    follow(page, "Audit trail")
    expect(page.get_by_role("row", name="user.unlocked")).to_contain_text("operator-a")
    screenshot("audit")

    follow(sign_in(visitor, "operator-a", password), "operator-a")
    expect(visitor.get_by_text("Operator, Physicist")).to_be_visible()
    admin = sign_in(open_page(), "admin", running_radweb.admin_password)
    admin.goto("/teams/1/")
    admin.get_by_text("Add someone who has an account").click()
    admin.locator("#existing-user").get_by_label("User name").fill("operator-a")
    admin.locator("#existing-user").get_by_label("Operator").check()
    press(admin, "Add to team")
    visitor.goto(re.search(r"\S*/join/\S+", admin.get_by_role("alert").inner_text())[0])
    expect(visitor.get_by_text("admin invites you as operator")).to_be_visible()
    screenshot("invitation", visitor)
    press(visitor, "Sign out")
    expect(visitor.get_by_role("heading", name="Sign in")).to_be_visible()


def test_a_token_works_until_it_is_revoked(page, screenshot, running_radweb):
    page.goto("/account/")
    page.get_by_label("Name", exact=True).fill("Laptop")
    press(page, "Create token")
    bearer = {"Authorization": f"Bearer {page.locator('#secret').inner_text()}"}
    with httpx.Client(base_url=running_radweb.url, headers=bearer, trust_env=False) as program:
        assert program.get("/api/v1/me/").json()["username"] == "admin"
        follow(page, "Done")
        screenshot("account")
        with page.expect_navigation():
            press(page, "Revoke Laptop")
        assert program.get("/api/v1/me/").status_code == 401


def test_a_patient_is_registered_corrected_and_found(page, screenshot, expected_statuses):
    expected_statuses.add(409)

    def register():
        page.goto("/patients/")
        page.get_by_label("Identifier", exact=True).fill("BROWSER-1")
        page.get_by_label("Family name").fill("Test")
        page.get_by_label("Given name").fill("<b>Patient A</b>")
        page.get_by_label("Simulated").check()
        press(page, "Register")

    register()
    expect(page.get_by_role("heading", level=1)).to_have_text("Test, <b>Patient A</b>")
    expect(page.get_by_text("Simulated data")).to_be_visible()
    page.get_by_text("Correct these details").click()
    screenshot("patient")
    page.get_by_label("Date of birth").fill("1980-02-29")
    press(page, "Save")
    expect(page.locator(".facts")).to_contain_text("1980-02-29")

    register()
    expect(page.get_by_role("alert")).to_contain_text("registered already")
    screenshot("patients")
    page.get_by_label("Name or identifier").fill("browser-1")
    with page.expect_navigation():
        press(page, "Search")
    expect(page.locator("tbody tr")).to_have_count(1)
