"""`challenge run` when it loses its server, or is stopped. The real CLI talks through a relay that can fail."""

import json
import signal
import subprocess
import sys
from collections import Counter
from contextlib import ExitStack

import pytest

from tests.support.cli import clean_environment
from tests.support.model_server import failure
from tests.support.people import echo_cases
from tests.support.relay import Relay
from tests.support.server import wait_for

pytestmark = pytest.mark.once

# It logs each question, and waits at the third until the test lets it go on.
AGENT = 'text=$(cat); [ "$text" != "text 3" ] || until [ -e go ]; do sleep 0.02; done; echo "$text" | tee -a asked'
ONCE_EACH = Counter(case["input"] for case in echo_cases(5))


class Laptop(ExitStack):
    def __init__(self, account, home):
        super().__init__()
        self.account, self.home = account, home
        self.relay = self.enter_context(Relay(account.server.url))
        self.slug = account.challenge(echo_cases(5))["slug"]

    def start(self, *arguments):
        environment = clean_environment(
            self.home, VERSALIST_API_KEY=self.account.key, VERSALIST_BASE_URL=self.relay.url
        )
        command = [sys.executable, "-m", "versalist", *arguments, "--json"]
        pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
        process = self.enter_context(subprocess.Popen(command, cwd=self.home, env=environment, text=True, **pipes))
        self.callback(process.kill)
        return process

    def run_agent(self, *options):
        return self.start("challenge", "run", self.slug, "--command", AGENT, "--concurrency", "1", *options)

    def run_two_cases(self):
        process = self.run_agent()
        run_id = process.stderr.readline().strip().rpartition("/")[2]
        wait_for(lambda: self.account.summary(run_id)["scored_step_count"] == 2)
        return process, run_id

    def answer_the_rest(self):
        (self.home / "go").touch()
        wait_for(lambda: any(b"text 5" in path.read_bytes() for path in self.outboxes))

    @property
    def asked(self):
        return Counter((self.home / "asked").read_text().splitlines())

    @property
    def outboxes(self):
        return list(self.home.glob("versalist/unsent/*"))


@pytest.fixture
def laptop(account, tmp_path):
    with Laptop(account, tmp_path) as laptop:
        yield laptop


def ending(process):
    printed, said = process.communicate(timeout=60)
    assert "Traceback" not in said, said
    return process.returncode, json.loads(printed), said


def test_answers_given_during_an_outage_are_sent_after_it(laptop):
    process, run_id = laptop.run_two_cases()
    laptop.relay.is_down = True
    laptop.answer_the_rest()
    (outbox,) = laptop.outboxes
    assert (outbox.stat().st_mode & 0o777, outbox.parent.stat().st_mode & 0o777) == (0o600, 0o700)
    assert "Waiting for it" in process.stderr.readline()
    laptop.relay.is_down = False
    code, run, _ = ending(process)
    assert (code, run["id"], run["score_percentage"], laptop.asked, laptop.outboxes) == (0, run_id, 100, ONCE_EACH, [])


def test_a_run_that_the_server_gave_up_on_goes_on_as_its_retry(laptop, account):
    process, run_id = laptop.run_two_cases()
    account.post(f"/api/v1/runs/{run_id}/complete", {"error": "The run was abandoned."})
    (laptop.home / "go").touch()
    code, run, said = ending(process)
    assert (code, run["retry_of"], run["score_percentage"], laptop.asked) == (0, run_id, 100, ONCE_EACH)
    assert (run["id"] in said, account.summary(run_id)["scored_step_count"], laptop.outboxes) == (True, 2, [])


def test_resume_sends_what_was_kept_though_the_last_line_is_torn(laptop):
    process, run_id = laptop.run_two_cases()
    laptop.relay.is_down = True
    laptop.answer_the_rest()
    process.send_signal(signal.SIGINT)
    code, _, said = ending(process)
    assert (code, "has not taken 3 answers" in said, f"--resume {run_id}" in said) == (130, True, True), said
    with laptop.outboxes[0].open("ab") as outbox:
        outbox.write(b'{"gold_item_id": "1", "agent_out')
    laptop.relay.is_down = False
    code, run, _ = ending(laptop.run_agent("--resume"))
    assert (code, run["id"], run["score_percentage"], laptop.asked, laptop.outboxes) == (0, run_id, 100, ONCE_EACH, [])
    assert "no unfinished run" in ending(laptop.run_agent("--resume"))[2]


def test_resume_after_ctrl_c_asks_only_what_is_missing(laptop):
    process, run_id = laptop.run_two_cases()
    process.send_signal(signal.SIGINT)
    assert ending(process)[1]["status"] == "cancelled"
    assert b"text" not in laptop.outboxes[0].read_bytes()
    (laptop.home / "go").touch()
    assert "that run's model is command" in ending(laptop.run_agent("--model", "other", "--resume", run_id))[2]
    code, run, _ = ending(laptop.run_agent("--resume", run_id))
    assert (code, run["retry_of"], run["score_percentage"], laptop.asked) == (0, run_id, 100, ONCE_EACH)


def test_a_hosted_run_is_waited_for_through_an_outage_and_resumed(laptop, account, model):
    model.answer = lambda call: (
        wait_for((laptop.home / "go").exists) and (failure(400) if call.user == "text 1" else call.user)
    )
    hosted = ("challenge", "run", laptop.slug, "--hosted", "--model", account.provider(model.url))
    process = laptop.start(*hosted)
    assert "Running at" in process.stderr.readline()
    laptop.relay.is_down = True
    assert "Waiting for it" in process.stderr.readline()
    (laptop.home / "go").touch()
    laptop.relay.is_down = False
    code, broken, _ = ending(process)
    assert (code, broken["scored_step_count"]) == (4, 4)
    model.answer = lambda call: call.user
    code, run, _ = ending(laptop.start(*hosted, "--resume", broken["id"]))
    assert (code, run["retry_of"], len(model.calls)) == (0, broken["id"], 6)


def test_a_log_line_on_stdout_is_pointed_out(account):
    slug = account.challenge(echo_cases(3))["slug"]
    result = account.cli("challenge", "run", slug, "--command", "echo 'INFO loading the model'; cat")
    assert "without lines such as “INFO loading the model”. Print logs to stderr." in result.stdout
