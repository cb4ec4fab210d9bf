"""Follows docs/quickstart.md: runs each of its shell blocks, and finds each control that it sets in italics."""

import re
import shlex
import subprocess
import sys
import textwrap
import time
from pathlib import Path

from playwright.sync_api import expect

from tests.support.accessibility import faults_of
from tests.support.browser import press
from tests.support.cli import clean_environment
from tests.support.needs import ROOT
from tests.support.server import PASSWORD

GUIDE = (ROOT / "docs/quickstart.md").read_text()
TEAMS = dict(re.findall(r"(?m)^ +([^,\n]+),(billing|sales|support),", GUIDE))
FIRST_TRY, FIX = re.findall(r"`([A-Z][^`]+\.)`", GUIDE)


def router(call):
    # The slower wordy answer keeps a busy machine from deciding the latency gate.
    time.sleep(0.6 * (call.system == FIRST_TRY))
    return TEAMS[call.user] if call.system == FIX else "This is about a payment, so it goes to **Billing**."


def test_the_quickstart_leads_to_a_verified_release(page, new_server, model, tmp_path):
    model.answer = router
    blocks = [textwrap.dedent(block) for block in re.findall(r"```sh\n(.*?) *```", GUIDE, re.DOTALL)]
    unused = {label.rstrip(".") for label in re.findall(r"\*([^*\n]+)\*", GUIDE)}

    def follow(*labels):
        for label in labels:
            unused.remove(label)
            press(page, label)

    def run_next_block(stdin=""):
        variables = clean_environment(tmp_path, VERSALIST_BASE_URL=server.url)
        variables["PATH"] = f"{Path(sys.executable).parent}:{variables['PATH']}"
        command = ["bash", "-euc", blocks.pop(0)]
        done = subprocess.run(command, cwd=tmp_path, env=variables, input=stdin, capture_output=True, text=True)
        assert done.returncode == 0, done.stdout + done.stderr
        return done.stdout

    program, *arguments = shlex.split(blocks.pop(0))
    assert program == "versalist"
    with new_server(*arguments) as server:
        page.goto(server.printed_link())
        assert faults_of(page) == []
        page.get_by_label("Email").fill("first@example.com")
        page.get_by_label("Password").fill(PASSWORD)
        follow("Make the account", "Add a provider", "Custom endpoint")
        page.get_by_label("Address").fill(model.url)
        page.get_by_label("Models").fill("small")
        follow("Save and test")
        expect(page.get_by_text("small answered in")).to_be_visible()

        run_next_block()
        follow("Make a challenge")
        page.get_by_label("Case file").set_input_files(tmp_path / "tickets.csv")
        expect(page.get_by_role("columnheader", name="team Expected")).to_be_visible()
        assert faults_of(page) == []
        follow("Make the challenge", "Write a skill")
        page.get_by_label("Name").fill("Router")
        page.get_by_label("Instructions").fill(FIRST_TRY)
        follow("Make the skill", "Run it", "Start the run")

        expect(page.get_by_text("7 points lost")).to_be_visible()
        unused.remove("Wrong answer")
        page.locator("#step-3 summary", has_text="Wrong answer").click()
        expect(page.locator("#step-3")).to_contain_text("Expected “support”, got “This is about a payment")
        follow("Propose a fix")
        page.get_by_label("Proposed instructions").fill(FIX)
        page.get_by_label("Rationale").fill("It did not know who takes refunds")
        follow("Propose", "Compare with v1", "Approve and go on", "Register and run")
        follow("Sign and release")
        for label in ("Download the package", "Download the public keys"):
            with page.expect_download() as download:
                follow(label)
            download.value.save_as(tmp_path / download.value.suggested_filename)
        assert "router" in run_next_block()

        follow("API keys")
        page.get_by_label("Name").fill("laptop")
        page.get_by_label("start:runs").check()
        follow("Make the key")
        assert "100.0%" in run_next_block(stdin=page.locator(".highlight code").first.inner_text())
        assert [path.read_text() for path in tmp_path.rglob("SKILL.md")] == [FIX]
        follow("Members")
        expect(page.get_by_role("button", name="Make an invite link")).to_be_visible()
    assert (blocks, unused) == ([], set())
