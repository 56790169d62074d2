from playwright.sync_api import expect


def test_the_reference_lists_a_routes_fields_under_a_policy_that_allows_only_our_own_scripts(page):
    page.goto("/account/")
    with page.expect_navigation() as opened:
        page.get_by_role("link", name="API reference").click()
    policy = opened.value.headers["content-security-policy"]
    assert policy.startswith("default-src 'self';") and "script-src" not in policy

    upload = page.locator("details", has_text="POST /api/v1/incidents/{id}/uploads/")
    upload.locator("summary").press("Enter")

    expect(upload.get_by_role("heading")).to_have_text(["Request multipart/form-data", "Answer 202 application/json"])
    fields = dict(zip(upload.locator("dt").all_inner_texts(), upload.locator("dd").all_inner_texts(), strict=True))
    assert fields["instrument"].startswith("integer; required")
    assert fields["files"].startswith("list of file")
    assert fields["field_unit"].startswith("string: mT, G")
    assert fields["job"].startswith("integer")
