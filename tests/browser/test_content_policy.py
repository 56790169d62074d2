from playwright.sync_api import expect


def test_the_api_reference_works_under_a_policy_that_allows_only_our_own_scripts(page):
    policy = page.goto("/api/v1/docs/").headers["content-security-policy"]

    assert policy.startswith("default-src 'self';") and "script-src" not in policy
    page.locator(".opblock-summary-control").first.click()
    expect(page.get_by_role("button", name="Try it out")).to_be_visible()
