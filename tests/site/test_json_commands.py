"""`challenge run --io json`, through the real CLI against the real server."""

import json
import shlex
import sys

import pytest

from tests.support.chats import CALLS, OWN, REFUND, asks, calls_of, refund_case, says, tool_says

pytestmark = pytest.mark.once

# It keeps the case that it was given, and prints the file that is named after it.
AGENT = 'cat > "$VERSALIST_CASE_KEY.in"; . "./$VERSALIST_CASE_KEY.sh"'
RIGHT = {"messages": [asks("refund", amount=30, n=10**30), tool_says("ok"), says("Done")], "scores": {"own": 1}}


def prints(result):
    return f"printf '%s\\n' {shlex.quote(json.dumps(result))}"


def run(account, slug, *options):
    result = account.cli("challenge", "run", slug, "--command", AGENT, "--json", *options)
    assert "Traceback" not in result.stderr, result.stderr
    return result.returncode, json.loads(result.stdout), result.stderr


@pytest.fixture
def challenge_for(account):
    def make(scripts):
        for key, script in scripts.items():
            (account.server.home / f"{key}.sh").write_text(script)
        cases = [refund_case(key=key, turns=["Yes"]) for key in scripts]
        return account.challenge(cases, dimensions=[CALLS, OWN], tools=[REFUND])["slug"]

    return make


def test_a_result_is_scored_and_whatever_is_not_one_scores_zero(account, challenge_for):
    long = "import json; print(json.dumps({'output': 'x' * 2_000_000}))"
    scripts = {
        "right": (f"echo Loading; {prints(RIGHT | {'usage': {'prompt_tokens': 7}})}; echo Bye", 2, None, ""),
        "text": ("echo Done", 0, "runtime_error", "which is not JSON"),
        "range": (prints(RIGHT | {"scores": {"own": 7}}), 0, "runtime_error", "from 0 to 1, not 7"),
        "format": (prints({"messages": [{"role": "model", "parts": [1]}]}), 0, "runtime_error", "Gemini"),
        "crash": (f"{prints(RIGHT)}; echo Oops >&2; exit 1", 0, "runtime_error", "Oops"),
        "silent": (prints({"output": None}), 0, "rubric_shortfall", ""),
        "long": (shlex.join([sys.executable, "-c", long]), 0, "output_limit", "1 MB"),
        "endless": ("yes", 0, "output_limit", "8 MB"),
    }
    code, ended, said = run(account, challenge_for({key: each[0] for key, each in scripts.items()}), "--io", "json")
    trials = {step["key"]: step["trials"][0] for step in account.get(f"/api/episodes/{ended['id']}")["steps"]}
    for key, (_, score, category, error) in scripts.items():
        assert (trials[key]["score"], trials[key]["failure_category"]) == (score, category), key
        assert error in (trials[key]["error_message"] or "")
    assert (code, said.count("scores zero"), trials["right"]["input_tokens"]) == (0, 1, 7)
    assert calls_of(trials["crash"]["trajectory"]) == [("refund", {"amount": 30, "n": str(10**30)}, "ok")]
    given = json.loads((account.server.home / "right.in").read_text())
    assert (given["messages"][0]["content"], given["turns"], given["tools"][0]["name"]) == (
        "Refund 30",
        ["Yes"],
        "refund",
    )
    assert "expected" not in str(given)


def test_a_plain_command_is_told_what_to_do_and_its_run_cannot_go_on_as_json(account, challenge_for):
    slug = challenge_for({"only": "echo Done"})
    code, ended, said = run(account, slug)
    assert (code, ended["partial_score_percentage"], "Add --io json" in said) == (4, None, True)
    code, refusal, said = run(account, slug, "--io", "json", "--resume", ended["id"])
    assert (code, "started with --io text" in refusal["error"]["message"], "--resume" in said) == (1, True, False)
    assert account.summary(ended["id"])["retried_by"] is None
