"""The Action's steps, run as GitHub would, with a loopback stand-in for its API."""

import json
import re
import subprocess
import sys
import threading
from http.server import BaseHTTPRequestHandler, HTTPServer
from urllib.parse import parse_qsl, urlsplit

import pytest
import yaml

from tests.support.needs import ROOT
from versalist.client.action.comments import keep_comment
from versalist.client.action.forks import why_not

pytestmark = pytest.mark.once

ACTION = yaml.safe_load((ROOT / "action.yml").read_text())
STEPS = {step["id"]: step for step in ACTION["runs"]["steps"]}
BOT, OURS, FORK = "github-actions[bot]", {"full_name": "acme/bot"}, {"full_name": "someone/bot"}


class Comments(BaseHTTPRequestHandler):
    """The documented routes for pull request 7 of acme/bot. The tokens `app` and `read` are a workflow's."""

    def handle_request(self):
        comments, address = self.server.comments, urlsplit(self.path)
        token = self.headers["Authorization"].removeprefix("Bearer ")
        login, route = BOT if token in ("app", "read") else token, f"{self.command} {address.path}"
        sent = json.loads(self.rfile.read(int(self.headers.get("Content-Length", 0))) or "{}")
        if (route == "GET /user" and login == BOT) or (token == "read" and self.command != "GET"):
            self.reply(403, {"message": "Resource not accessible by integration"})
        elif route == "GET /user":
            self.reply(200, {"login": login})
        elif route == "GET /repos/acme/bot/issues/7/comments":
            query = dict(parse_qsl(address.query))
            size, page = min(100, int(query.get("per_page", 30))), int(query.get("page", 1))
            more = f'<{self.server.url}{address.path}?per_page={size}&page={page + 1}>; rel="next"'
            self.reply(200, comments[size * (page - 1) : size * page], more if len(comments) > size * page else None)
        elif route == "POST /repos/acme/bot/issues/7/comments":
            comments.append({"id": len(comments), "user": {"login": login}, **sent})
            self.reply(201, comments[-1])
        else:
            comment = comments[int(route.removeprefix("PATCH /repos/acme/bot/issues/comments/"))]
            comment.update(sent)
            self.reply(200, comment)

    do_GET = do_POST = do_PATCH = handle_request

    def reply(self, status, body, link=None):
        self.send_response(status)
        if link:
            self.send_header("Link", link)
        self.end_headers()
        self.wfile.write(json.dumps(body).encode())

    def log_message(self, *_):
        pass


@pytest.fixture
def github():
    with HTTPServer(("127.0.0.1", 0), Comments) as server:
        server.comments, server.url = [], f"http://127.0.0.1:{server.server_port}"
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        yield server
        server.shutdown()


@pytest.mark.parametrize("token", ["app", "maria"])
def test_it_keeps_one_comment_of_its_own_for_each_agent_and_challenge(github, token):
    def keep(token, agent, text):
        keep_comment(github.url, token, "acme/bot", 7, [agent, "refunds"], text, BOT)

    keep("stranger", "bot", "theirs")
    github.comments += [{"id": number, "user": None, "body": "Hello"} for number in range(1, 150)]
    for agent, text in (("bot", "first"), ("other", "second"), ("bot", "third")):
        keep(token, agent, text)
    assert [each["body"].split("\n")[1] for each in github.comments if each["user"]] == ["theirs", "third", "second"]


@pytest.mark.parametrize(
    ("event", "is_checked"),
    [
        ({"before": "abc"}, True),
        ({"pull_request": {"head": {"repo": OURS}}}, True),
        ({"pull_request": {"head": {"repo": FORK}}}, False),
        ({"pull_request": {"head": {"repo": None}}}, False),
        ({"workflow_run": {"event": "pull_request", "head_repository": OURS}}, True),
        ({"workflow_run": {"event": "pull_request", "head_repository": FORK}}, False),
        ({"workflow_run": {"event": "workflow_run", "head_repository": OURS}}, False),
        ({"issue": {"pull_request": {}}}, False),
    ],
)
def test_only_the_repositorys_own_code_is_checked(event, is_checked):
    assert (why_not(event, "Acme/bot") is None) == is_checked


def test_no_input_is_script_text_and_only_the_last_step_has_the_key():
    assert not any("${{" in step["run"] for step in STEPS.values())
    assert [name for name, step in STEPS.items() if "api-key" in str(step)] == ["check"]
    assert STEPS["check"]["if"] == STEPS["install"]["if"] == "steps.source.outputs.own == 'true'"
    manual = (ROOT / "docs/ci.md").read_text()
    assert [name for name in (*ACTION["inputs"], *ACTION["outputs"]) if f"`{name}`" not in manual] == []


def test_the_steps_give_the_verdict_whatever_the_token_may_do(account, project, check, github, tmp_path):
    challenge = account.challenge([{"input": f"say {n}", "expected": f"say {n}"} for n in range(6)])
    base = project.commit({"agent.sh": "cat"})
    project.git("switch", "-q", "-c", "change")
    head = project.commit({"agent.sh": f"env > {tmp_path}/seen; sed s/3/4/"})
    project.git("switch", "-q", "--detach", "main")
    project.git("merge", "-q", "--no-ff", "change")
    files = {name: tmp_path / name for name in ("GITHUB_EVENT_PATH", "GITHUB_OUTPUT", "GITHUB_STEP_SUMMARY")}
    runner = {"GITHUB_API_URL": github.url, "GITHUB_REPOSITORY": "acme/bot", "GITHUB_ACTION_PATH": ROOT, **files}

    def run(name, source=OURS, token="app"):
        pull_request = {"number": 7, "head": {"repo": source, "sha": head}, "base": {"sha": base}}
        files["GITHUB_EVENT_PATH"].write_text(json.dumps({"pull_request": pull_request}))
        for variable in ("GITHUB_OUTPUT", "GITHUB_STEP_SUMMARY"):
            files[variable].write_text("")
        inputs = {name: each.get("default", "") for name, each in ACTION["inputs"].items()}
        inputs |= {"server": account.server.url, "api-key": account.key, "github-token": token}
        inputs |= {"challenge": challenge["slug"], "agent": "bot", "command": 'sh "agent.sh"'}
        values = {f"inputs.{name}": value for name, value in inputs.items()} | {
            "steps.install.outputs.python": sys.executable
        }
        own = {
            name: values[re.fullmatch(r"\$\{\{ (.+) }}", value)[1]]
            for name, value in STEPS[name].get("env", {}).items()
        }
        command, variables = ["bash", "-eo", "pipefail", "-c", STEPS[name]["run"]], check.variables | runner | own
        ended = subprocess.run(command, cwd=project.root, env=variables, capture_output=True, text=True, timeout=120)
        return ended, files["GITHUB_OUTPUT"].read_text(), files["GITHUB_STEP_SUMMARY"].read_text()

    ended, outputs, summary = run("source", FORK)
    assert (ended.returncode, outputs) == (5, "") and "from a fork" in summary
    assert run("source")[1] == "own=true\n"

    ended, outputs, summary = run("check")
    assert ended.returncode == 3 and "outcome=reject\n" in outputs and "### Rejected" in summary, ended.stderr
    assert len(github.comments) == 1 and github.comments[0]["body"].endswith(summary)
    assert not re.search(f"{account.key}|INPUT_GITHUB_TOKEN", (tmp_path / "seen").read_text())

    # As `pull_request_target` checks out by default.
    project.git("switch", "-q", "main")
    ended, outputs, summary = run("check", token="read")
    assert ended.returncode == 1 and "not of this pull request" in summary and "::warning" in ended.stdout
