"""Faults that are the browser's own: Back, tabs, folds and typing."""

from playwright.sync_api import expect

from tests.site.test_coding_agents import reported
from tests.support.browser import press, sign_in
from tests.support.people import echo_cases


def test_the_editors_tabs_keep_what_was_typed(page, account):
    challenge = account.challenge(echo_cases(51))
    sign_in(page, account)
    page.goto(f"{account.server.url}/challenges/{challenge['id']}/edit")
    brief, expected = page.get_by_label("Brief", exact=True), page.get_by_label("Expected", exact=True)
    brief.fill("My brief")
    press(page, "Cases")
    page.get_by_role("searchbox").fill("text")
    press(page, "Search")
    expect(page.get_by_text("51 of 51 cases", exact=True)).to_be_visible()
    press(page, "Next")
    expect(page.locator(".cases tbody tr")).to_have_count(1)
    assert "text" not in page.url
    press(page, "k51")
    expected.fill("mine")
    press(page, "Save")
    expect(page.get_by_text("Saved as version 2.")).to_be_visible()
    press(page, "k1")
    expected.fill("still typing")

    press(page, "Brief and rubric")
    expect(brief).to_have_value("My brief")
    press(page, "Save")
    expect(page.get_by_text("Saved as version 3.")).to_be_visible()
    press(page, "Cases")
    expect(expected).to_have_value("still typing")
    press(page, "Save")
    expect(page.get_by_text("Saved as version 4.")).to_be_visible()
    path = f"/api/challenges/{challenge['id']}"
    assert account.get(path)["brief"] == "My brief"
    cases = account.get(f"{path}/gold-items", limit=100)["items"]
    assert [each["expected"] for each in cases] == ["still typing", *(f"text {n}" for n in range(2, 51)), "mine"]


def test_back_and_save_change_no_other_case_or_dimension(page, account):
    dimensions = [{"id": name, "scorer": {"kind": "exact"}} for name in ("one", "two", "three")]
    challenge = account.challenge(echo_cases(2), dimensions=dimensions)
    path, edit = f"/api/challenges/{challenge['id']}", f"{account.server.url}/challenges/{challenge['id']}/edit"
    sign_in(page, account)
    page.goto(f"{edit}/cases")
    press(page, "k1")
    page.get_by_label("Private: it counts").click()
    press(page, "Save")
    expect(page.get_by_text("Saved as version 2.")).to_be_visible()
    page.go_back()
    expect(page.get_by_label("Key", exact=True)).to_have_value("k1")
    press(page, "Save")
    expect(page.get_by_text("Nothing was changed.")).to_be_visible()

    page.goto(edit)
    page.get_by_label("Remove").first.click()
    press(page, "Save")
    expect(page.get_by_text("Saved as version 3.")).to_be_visible()
    page.go_back()
    press(page, "Save")
    expect(page.get_by_text("Nothing was changed.")).to_be_visible()
    assert [each["id"] for each in account.get(path)["dimensions"]] == ["two", "three"]


def test_an_older_tab_and_back_keep_a_newer_skill(page, account):
    skill = account.post("/api/skills/registry", {"slug": "skill", "content": "First"})
    sign_in(page, account)
    page.goto(f"{account.server.url}/skill-bundles/{skill['id']}/edit")
    text = page.get_by_label("Instructions", exact=True)
    for saved_meanwhile, shown in (("First", "Mine"), ("Second", "Second")):
        text.fill("Mine")
        press(page, "Challenges")
        page.wait_for_url("**/challenges")
        account.post("/api/skills/registry", {"slug": "skill", "content": saved_meanwhile})
        page.go_back()
        page.wait_for_timeout(100)
        expect(text).to_have_value(shown)

    account.post("/api/skills/registry", {"slug": "skill", "content": "Theirs", "visibility": "private"})
    text.fill("Mine")
    press(page, "Save")
    expect(page.locator(".changes")).to_contain_text("Theirs")
    page.get_by_label("Replace what is stored with mine").check()
    press(page, "Save")
    expect(page.get_by_text("Saved as version 4.")).to_be_visible()
    assert account.get(f"/api/skills/registry/{skill['id']}")["visibility"] == "private"


def test_a_file_fills_the_form_and_a_fold_opens_on_its_complaint(page, account, model):
    account.provider(model.url)
    sign_in(page, account)
    page.goto(f"{account.server.url}/challenges/new")
    content = b"title: Filed\nvisibility: private\ndimensions: [{id: a, scorer: {kind: exact}}]\n"
    content += b"cases: [{input: a, expected: a}]"
    page.get_by_label("Case file").set_input_files({"name": "a.yaml", "mimeType": "text/yaml", "buffer": content})
    expect(page.get_by_label("Visibility")).to_have_value("private")
    page.get_by_label("Visibility").select_option("workspace")
    press(page, "Make the challenge")
    expect(page.get_by_role("heading", level=1)).to_contain_text("Filed")
    assert account.get("/api/challenges/filed")["visibility"] == "workspace"

    page.goto(f"{page.url}/run")
    page.get_by_text("Model settings").click()
    page.get_by_label("Temperature").fill("3")
    page.get_by_text("Model settings").click()
    press(page, "Start the run")
    expect(page.get_by_label("Temperature")).to_be_focused()


def test_filters_agree_with_their_rows(page, account):
    run = reported(account, account.challenge(echo_cases(1)), ["text 1"])
    sign_in(page, account)
    for path, label in ((f"/runs/{run}", "Outcome"), ("/episodes", "Status")):
        page.goto(account.server.url + path)
        menu = page.get_by_label(label, exact=True)
        with page.expect_navigation():
            menu.press("ArrowDown")
        page.go_back()
        page.wait_for_timeout(100)
        expect(menu).to_have_value("")

    first, last = page.locator("[type=date]").all()
    names = [each.get_attribute("name") for each in (first, last)]
    page.goto(f"{account.server.url}/episodes?{names[0]}=2020-01-01&{names[1]}=2020-01-01")
    first.press_sequentially("11222021", delay=20)
    last.press_sequentially("12242022", delay=20)
    with page.expect_navigation():
        page.get_by_role("heading", level=1).click()
    assert f"{names[0]}=2021-11-22&{names[1]}=2022-12-24" in page.url
