"""Runs the check with the Action's inputs, and shows its result on GitHub."""

import io
import json
import os
import shlex
import sys
import tempfile
from contextlib import redirect_stdout
from pathlib import Path
from typing import Any

import httpx2

from versalist.client.action.comments import keep_comment
from versalist.client.checking.repository import Repository, git
from versalist.client.cli.main import main as versalist
from versalist.client.reports.markdown import markdown_of
from versalist.client.reports.verdict import NOT_DECIDED, Verdict
from versalist.errors import Invalid, Refusal

_OPTIONS = ("agent", "command", "python", "against", "baseline-command", "goal", "io", "junit")
_OUTPUTS = ("outcome", "amendment_id", "decision_id", "url")
_SIGNALLED = 128


def main() -> int:
    # Taken out, so that the agent does not inherit GitHub's token.
    names = [name for name in os.environ if name.startswith("INPUT_")]
    inputs = {name.removeprefix("INPUT_").lower().replace("_", "-"): os.environ.pop(name).strip() for name in names}
    event = json.loads(Path(os.environ["GITHUB_EVENT_PATH"]).read_bytes())
    subject = [inputs["agent"], inputs["challenge"]]
    printed = io.BytesIO()
    stdout = io.TextIOWrapper(printed, "utf-8")
    with tempfile.TemporaryDirectory() as folder, redirect_stdout(stdout):
        report, why = Path(folder, "check.md"), "The Action's inputs are wrong. The job's log says how."
        try:
            code = versalist([*_arguments(inputs, event), f"--markdown={report}", "--json", "--", inputs["challenge"]])
        except Refusal as refusal:
            code, why = 1, refusal.message
            print(f"versalist: {why}", file=sys.stderr)
        except SystemExit:
            code = 2
        failure = Verdict(subject=" on ".join(subject), result=NOT_DECIDED, sentence=why)
        text = report.read_text(encoding="utf-8") if report.exists() else markdown_of(failure)
    result = json.loads(printed.getvalue() or "{}")
    _append("GITHUB_OUTPUT", "".join(f"{name.replace('_', '-')}={result.get(name) or ''}\n" for name in _OUTPUTS))
    _append("GITHUB_STEP_SUMMARY", text)
    # A job that was cancelled, as for a newer push, leaves the comment to the next.
    if (number := _pull_request(event).get("number")) and inputs["comment"] == "true" and code < _SIGNALLED:
        _comment(inputs, number, subject, text)
    return code


def _arguments(inputs: dict[str, str], event: dict[str, Any]) -> list[str]:
    options = {name: inputs[name] for name in _OPTIONS if inputs[name]}
    base = _base(event)
    if not options.keys() & {"against", "baseline-command"}:
        if not base:
            raise Invalid("This event has no base commit. Give the input `against`, such as `released`.")
        options["against"] = base
    try:
        further = shlex.split(inputs["arguments"])
    except ValueError as error:
        raise Invalid(f"The input `arguments` cannot be read: {error}.") from None
    return ["check", *(f"--{name}={value}" for name, value in options.items()), *further]


def _pull_request(event: dict[str, Any]) -> dict[str, Any]:
    return event.get("pull_request") or next(iter(event.get("workflow_run", {}).get("pull_requests") or []), {})


def _base(event: dict[str, Any]) -> str | None:
    """The commit that the event's change is to. Refuses a checkout that lacks the change, which would always pass."""
    repository = Repository.around(Path.cwd())
    if not (pull_request := _pull_request(event)):
        return event.get("merge_group", {}).get("base_sha") or (event.get("before", "").strip("0") and event["before"])
    if repository and (checked_out := repository.find("HEAD")):
        head = pull_request["head"]["sha"]
        # The commit itself lists its parents even in a shallow clone.
        lines = git(repository.root, "cat-file", "commit", "HEAD").partition("\n\n")[0].splitlines()
        parents = [line.removeprefix("parent ") for line in lines if line.startswith("parent ")]
        if head in parents[1:]:
            # GitHub's test merge may be with a later commit than the event's base.
            return parents[0]
        if head != checked_out.commit and head not in parents:
            raise Invalid(f"The checkout is not of this pull request. Give actions/checkout `ref: {head}`.")
    return pull_request["base"]["sha"]


def _comment(inputs: dict[str, str], number: int, subject: list[str], text: str) -> None:
    api, repository = os.environ["GITHUB_API_URL"], os.environ["GITHUB_REPOSITORY"]
    try:
        keep_comment(api, inputs["github-token"], repository, number, subject, text, inputs["comment-author"])
    except (httpx2.HTTPError, ValueError, KeyError, TypeError) as error:
        cause = (
            f"GitHub answered {error.response.status_code}"
            if isinstance(error, httpx2.HTTPStatusError)
            else "no usable reply"
        )
        print(
            f"::warning title=Versalist::The comment was not written ({cause}). "
            "Its token needs `pull-requests: write`. The result is in the job's summary."
        )


def _append(variable: str, text: str) -> None:
    with Path(os.environ[variable]).open("a", encoding="utf-8") as file:
        file.write(text)


if __name__ == "__main__":
    sys.exit(main())
