"""`challenge run`, `import` and `compare`, through the real CLI against the real server."""

import json
import shlex
import signal
import subprocess
import sys

import httpx2
import pytest

from tests.runs.test_imports import junit
from tests.runs.test_otlp import chat, export
from tests.support.cli import clean_environment
from tests.support.model_server import Raw, calling, failure, script
from tests.support.people import echo_cases
from tests.support.server import wait_for

pytestmark = pytest.mark.once

INSTRUMENTED = """
import os, sys
from opentelemetry.exporter.otlp.proto.http.trace_exporter import OTLPSpanExporter
from opentelemetry.sdk.trace import TracerProvider
from opentelemetry.sdk.trace.export import BatchSpanProcessor

assert "vk_live_" not in str(os.environ)
provider = TracerProvider()
provider.add_span_processor(BatchSpanProcessor(OTLPSpanExporter()))
tracer, text = provider.get_tracer("agent"), sys.stdin.read()
with tracer.start_as_current_span("agent"), tracer.start_as_current_span("chat") as span:
    usage = {"gen_ai.usage.input_tokens": int(text.split()[1]), "gen_ai.usage.output_tokens": 1}
    span.set_attributes({"gen_ai.operation.name": "chat", "gen_ai.prompt": text, **usage})
print(text)
"""


def run(account, *options, cases=None, slug=None, **variables):
    slug = slug or account.challenge(cases or echo_cases(3))["slug"]
    result = account.cli("challenge", "run", slug, "--json", *options, **variables)
    assert "Traceback" not in result.stderr, result.stderr
    return result.returncode, account.get(f"/api/episodes/{json.loads(result.stdout)['id']}")


@pytest.mark.parametrize(
    ("command", "options", "code", "score", "last_category"),
    [
        ("cat", ["--min-score", "100", "--trials", "2"], 0, 100, None),
        ("sed s/3/4/", ["--min-score", "66.7"], 3, 66.7, "rubric_shortfall"),
        ("grep -v 3", [], 0, 66.7, "runtime_error"),
        ("grep -v 3 || exit 127", [], 0, 66.7, "runtime_error"),
        ("grep -v 3 || sleep 60", ["--timeout", "2"], 0, 66.7, "timeout"),
        ("grep -v 3 || yes", [], 0, 66.7, "output_limit"),
        ("grep -v 3 || true", [], 0, 66.7, "rubric_shortfall"),
        ("true", ["--min-score", "1"], 4, None, "execution_error"),
        ("no-such-program", [], 4, None, "execution_error"),
    ],
)
def test_a_command_and_its_exit_codes(account, command, options, code, score, last_category):
    exit_code, result = run(account, "--command", command, *options)
    assert (exit_code, result["score_percentage"], result["steps"][2]["failure_category"]) == (
        code,
        score,
        last_category,
    )


def test_a_name_that_is_another_route_is_refused(account):
    slug = account.challenge(echo_cases(1))["slug"]
    for arguments, cause in ((["public"], "not a challenge's slug"), ([slug, "--skill", "."], "Name a skill")):
        result = account.cli("challenge", "run", *arguments, "--command", "cat")
        assert (result.returncode, cause in result.stderr) == (1, True), result.stderr


def test_commands_run_at_once_with_the_skill_and_input_as_text(account, tmp_path):
    account.post("/api/skills/registry", {"slug": "mine", "content": "$(the skill)"})
    cases = [{"input": f"$(exit {n}); '", "expected": f"$(the skill)$(exit {n}); '"} for n in range(3)]
    meet = f'cd {tmp_path}; touch "$VERSALIST_CASE_KEY"; until [ $(ls | wc -l) = 3 ]; do sleep 0.05; done'
    _, result = run(
        account,
        "--command",
        f'{meet}; cat "$VERSALIST_SKILL_FILE" -',
        "--skill",
        "mine@1",
        "--timeout",
        "30",
        cases=cases,
    )
    assert (result["score_percentage"], result["skill_slug"]) == (100, "mine")


def test_an_instrumented_agents_spans_land_on_their_steps(account):
    cases = [case | {"key": f"é, {case['key']}=%"} for case in echo_cases(2)]
    command = shlex.join([sys.executable, "-c", INSTRUMENTED])
    _, result = run(account, "--command", command, cases=cases, OTEL_EXPORTER_OTLP_COMPRESSION="gzip")
    events = account.get(f"/api/episodes/{result['id']}/trace")["events"]
    assert (result["score_percentage"], len(events)) == (100, 4)
    assert sorted((event["step"], event["input_tokens"]) for event in events if event["type"] == "model_call") == [
        (1, 1),
        (2, 2),
    ]


def test_a_chunked_export_is_read(account):
    run_id = account.post("/api/v1/runs", {"challenge_id": account.challenge(echo_cases(1))["id"], "model_id": "m"})[
        "id"
    ]
    body, headers = (
        json.dumps(export(chat(1, None, 9))).encode(),
        {"x-versalist-run-id": run_id, "content-type": "application/json"},
    )
    account.api.post("/v1/traces", content=iter([body[:50], body[50:]]), headers=headers).raise_for_status()
    assert account.get(f"/api/episodes/{run_id}/trace")["summary"]["input_tokens"] == 9


def test_ollama(account, model):
    host = model.url.removeprefix("http://").removesuffix("/v1")
    code, result = run(account, "--model", "ollama/tiny:1b", OLLAMA_HOST=host)
    assert (code, result["model_id"], result["score_percentage"], model.calls[0].model) == (
        0,
        "ollama/tiny:1b",
        100,
        "tiny:1b",
    )
    model.answer = lambda call: failure(404, "model not found")
    code, result = run(account, "--model", "ollama/tiny:1b", OLLAMA_HOST=host)
    assert (code, result["partial_score_percentage"], "model not found" in result["error_message"]) == (4, None, True)


def test_ollamas_reasoning_is_kept_and_running_out_of_tokens_is_a_miss(account, model):
    def answer(call):
        content, ending = ("", "length") if call.user == "text 1" else (call.user, "stop")
        return Raw({"choices": [{"message": {"content": content, "reasoning": "Hm."}, "finish_reason": ending}]})

    model.answer = answer
    _, result = run(account, "--model", "ollama/tiny:1b", OLLAMA_HOST=model.url)
    first, second, *_ = account.get(f"/api/episodes/{result['id']}")["steps"]
    assert (first["step_score"], first["trials"][0]["failure_category"]) == (0, "output_limit")
    assert (second["step_score"], "Hm." in str(second)) == (1, True)


def test_ollama_gets_the_tools_and_the_turns_or_is_refused(account, model):
    def run_with(**setup):
        cases = [{"input": text, "turns": ["Sure?"], "expected_calls": [{"name": "a.b"}]} for text in ("Go", "Loop")]
        rubric = [{"id": "calls", "scorer": {"kind": "tool_calls"}}]
        slug = account.challenge(cases, dimensions=rubric, tools=[{"name": "a.b", "result": 7}], **setup)["slug"]
        return run(account, "--model", "ollama/tiny:1b", slug=slug, OLLAMA_HOST=model.url)

    _, refused = run_with(user={"model_id": "local/user"})
    assert "played user" in refused["error_message"] and not model.calls
    model.answer = lambda call: calling("a_b") if call.question == "Loop" else script(calling("a.b"), "Yes")(call)
    _, result = run_with(max_steps=3)
    went, looped = (step["trials"][0] for step in account.get(f"/api/episodes/{result['id']}")["steps"])
    assert (went["status"], went["output_tokens"], looped["status"]) == ("passed", 15, "exceeded")
    assert [each.get("result") or each["text"] for each in went["trajectory"]] == ["Go", "", "7", "Yes", "Sure?", "Yes"]


def test_hosted(account, model):
    code, result = run(account, "--hosted", "--model", account.provider(model.url), "--min-score", "100")
    assert (code, result["provenance_level"]) == (0, "platform_verified")


@pytest.mark.parametrize("ending", ["interrupt", "cancel"])
def test_stopping_a_run(account, ending):
    site, slug = account.server, account.challenge(echo_cases(400))["slug"]
    command = [sys.executable, "-m", "versalist", "challenge", "run", slug, "--command", "sleep 0.3; cat"]
    environment = clean_environment(site.home, VERSALIST_API_KEY=account.key, **site.variables)
    with subprocess.Popen(
        command, env=environment, stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True
    ) as process:
        run_id = process.stderr.readline().strip().rpartition("/")[2]
        wait_for(lambda: account.summary(run_id)["scored_step_count"])
        if ending == "interrupt":
            process.send_signal(signal.SIGINT)
        else:
            account.post(f"/api/episodes/{run_id}/cancel")
        assert "Cancelled" in process.communicate(timeout=30)[0]
    assert (process.returncode, account.summary(run_id)["status"]) == (130 if ending == "interrupt" else 4, "cancelled")


def test_a_silent_runner_is_failed_by_the_worker(account):
    body = {"challenge_id": account.challenge(echo_cases(1))["id"], "model_id": "m", "idle_seconds": 1}
    assert "abandoned" in account.finished(account.post("/api/v1/runs", body)["id"])["error_message"]


def test_import_a_folder_with_one_bad_file_then_compare(account, tmp_path):
    names = ["a|b", "@team", "c", "d", "e", "f"]
    junit(tmp_path, "1.xml", **dict.fromkeys(names, "fail"))
    junit(tmp_path, "3.xml", **dict.fromkeys(names, "pass"))
    (tmp_path / "2.xml").write_text("<testsuite><testcase")
    (tmp_path / "notes.txt").write_text("Unrelated.")
    result = account.cli("import", tmp_path, "--json")
    old, new = json.loads(result.stdout)["runs"]
    assert (result.returncode, result.stderr.count("\n"), "2.xml" in result.stderr) == (1, 1, True)
    assert httpx2.get(old["url"]).status_code == 404
    assert account.session.get(old["url"]).status_code == 200

    markdown = account.cli("compare", "--baseline", old["id"], "--candidate", new["id"], "--markdown")
    assert (markdown.returncode, "### The candidate is better by 100 points" in markdown.stdout) == (0, True)
    assert ("a\\|b" in markdown.stdout, "@team" in markdown.stdout) == (True, False)
    worse = account.cli("compare", new["id"], old["id"], "--json")
    assert (worse.returncode, json.loads(worse.stdout)["gate_passed"]) == (1, False)

    named = account.cli("import", junit(tmp_path, "4.xml", a="pass"), "--task", "Shop", "--json")
    assert account.summary(json.loads(named.stdout)["runs"][0]["id"])["challenge_title"] == "Shop"

    (tmp_path / "trace.json").write_text(json.dumps(export(chat(1, None, 9))))
    assert "--run" in account.cli("import", tmp_path / "trace.json").stderr
    assert "1 span" in account.cli("import", tmp_path / "trace.json", "--run", new["id"]).stdout
