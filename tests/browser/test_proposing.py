from playwright.sync_api import expect

from tests.support.browser import press, sign_in
from versalist.formats.skills.bundles import BundleFile


def test_files_are_proposed_through_a_refusal_and_the_change_is_withdrawn(page, account, tmp_path):
    files = [BundleFile("notes.md", b"One\nTwo\n"), BundleFile("old.png", b"\0")]
    skill = {"slug": "with-files", "content": "Sort.", "files": [file.to_json() for file in files]}
    (tmp_path / "notes.md").write_text("One\nThree\n")
    sign_in(page, account)
    page.goto(f"{account.server.url}/skill-bundles/{account.post('/api/skills/registry', skill)['id']}/propose")
    page.get_by_label("Add or replace files").set_input_files(tmp_path / "notes.md")
    page.get_by_label("old.png").check()
    page.get_by_label("Only the model changes").check()
    page.get_by_label("Rationale").fill("Better notes")
    press(page, "Propose")
    expect(page.get_by_text("The text or the files differ too")).to_be_visible()
    page.get_by_label("Only the model changes").uncheck()
    press(page, "Propose")
    expect(page.locator(".changed-file")).to_have_text(["notes.md Changed", "old.png Removed A binary file."])
    expect(page.locator("ins")).to_have_text("Three")

    page.get_by_text("Withdraw…").click()
    press(page, "Withdraw it for good")
    expect(page.get_by_text("Withdrawn.", exact=True)).to_be_visible()
