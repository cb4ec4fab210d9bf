"""From a run that its scorer let down to the right score, in the browser and on the command line."""

import json

from playwright.sync_api import expect

from tests.support.accessibility import faults_of, settle
from tests.support.browser import press, sign_in

LABELS = ["billing", "bug", "billing", "spam", "bug", "spam"]
CASES = [{"input": f"Ticket {n} is about {label}", "expected": label} for n, label in enumerate(LABELS)]
# It thinks aloud, answers in a sentence, and takes spam for a bug.
AGENT = "sed -e 's/spam/bug/' -e 's/.*about \\(.*\\)/<think>Spam, perhaps?<\\/think>This one is **\\1**./'"


def misjudged_run(account):
    ran = account.cli("challenge", "run", account.challenge(CASES)["slug"], "--command", AGENT)
    assert "0.0%" in ran.stdout
    return ran.stdout, ran.stdout.rstrip().rpartition("/")[2]


def test_the_run_page_offers_a_scorer_and_scores_again(page, site):
    account = site.account("rescorer")
    sign_in(page, account)
    page.goto(f"{site.url}/runs/{misjudged_run(account)[1]}")
    expect(page.locator(".suggestion")).to_contain_text("4 of the 6 missed cases that we tried would pass with choice")
    press(page, "Use choice and score again")
    expect(page.locator(".score b")).to_have_text("66.7%")
    expect(page.locator(".confusion tbody tr").last.locator("th, td")).to_have_text(["spam", "0", "2", "0", "0"])
    page.locator(".step-row").nth(1).click()
    expect(page.get_by_text("Spam, perhaps?")).to_be_hidden()
    page.locator(".thinking summary").click()
    expect(page.get_by_text("Spam, perhaps?")).to_be_visible()
    settle(page)
    assert faults_of(page) == []

    page.goto(f"{site.url}/episodes")
    for box in page.get_by_role("checkbox").all():
        box.check()
    press(page, "Score again")
    press(page, "By the newest rubric")
    expect(page.locator("table.runs tbody tr").filter(has_text="66.7%")).to_have_count(3)


def test_the_command_line_prints_the_command_that_scores_again(site):
    account = site.account("cli-rescorer")
    printed, run_id = misjudged_run(account)
    command = printed.partition("To use it: versalist ")[2].splitlines()[0].split()
    again = account.cli(*command)
    assert (again.returncode, again.stdout.splitlines()[1].split()[:3]) == (0, [run_id[:8], "0.0%", "66.7%"])
    both = json.loads(
        account.cli("rescore", run_id, again.stdout.rstrip()[-36:], "--rubric", "original", "--json").stdout
    )
    assert [run["score_percentage"] for run in both["runs"]] == [0, 66.7]
