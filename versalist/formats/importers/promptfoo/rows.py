"""One test against one prompt and provider, as an attempt."""

import re
import sys
from dataclasses import dataclass
from typing import Any, NamedTuple

from versalist.formats.importers.attempts import Attempt
from versalist.formats.importers.import_limits import TrialCounter
from versalist.formats.importers.json_stream import JsonStream
from versalist.formats.importers.promptfoo.cases import case_of, variables
from versalist.formats.importers.promptfoo.schema import Grading, Row, Test
from versalist.formats.importers.shapes import finite
from versalist.formats.importers.texts import clipped, without_credentials
from versalist.records import NO_USAGE, Category, Cause, EventType, Verdict
from versalist.utils.text import as_text

SCORE = "score"
_ERROR = 2
_PROGRAM_PROVIDER = re.compile(r"(exec|python|golang|ruby|file):")


class Column(NamedTuple):
    """A prompt and a provider. Version 2 rows have no index."""

    number: int | None
    provider_id: str
    provider_label: str
    prompt_label: str


@dataclass(slots=True)
class Result:
    attempt: Attempt
    id: str
    column: Column
    has_test: bool
    success: bool


class Rows:
    def __init__(self) -> None:
        self.results: list[Result] = []
        self.variable_names: set[str] = set()
        self._columns: dict[Column, tuple[Column, TrialCounter]] = {}

    def read(self, stream: JsonStream) -> None:
        row = Row.read(stream)
        test = row.test_case or Test()
        test = test if test.vars else test.model_copy(update={"vars": row.vars})
        output = None if row.response.output is None else clipped(as_text(row.response.output))
        duration_ms = None if row.response.cached else row.latency_ms or None
        attempt = Attempt(case_of(test), (row.test_idx or 0, ""), output=output, duration_ms=duration_ms)
        _add_scores(row, attempt)
        _add_activity(row, attempt)
        column = Column(row.prompt_idx, row.provider.id, row.provider.label, row.prompt.label or row.prompt.display)
        column, counter = self._columns.setdefault(column, (column, TrialCounter()))
        counter.add(attempt.case.key, attempt.case.expected)
        self.variable_names.update(variables(test.vars))
        self.results.append(Result(attempt, row.id, column, bool(row.test_case), bool(row.success)))


def _add_scores(row: Row, attempt: Attempt) -> None:
    grading = row.grading_result
    # `error` also holds the reason for a plain failed assertion.
    if row.failure_reason == _ERROR or (row.error and grading is None):
        attempt.error = row.error
        if attempt.output is None:
            attempt.fault = Category.RUNTIME_ERROR if _PROGRAM_PROVIDER.match(row.provider.id) else Cause.PROVIDER_ERROR
    elif grading and not row.success and _only_graders_failed(grading):
        attempt.error, attempt.fault = grading.reason, Cause.PROVIDER_ERROR
    elif row.success is not None and row.score is not None:
        attempt.passed = row.success
        reason = without_credentials(grading.reason) if grading else ""
        attempt.scores = _named_scores(row) | {SCORE: Verdict(row.score, reason)}


def _only_graders_failed(grading: Grading) -> bool:
    failed = [part for part in grading.component_results if not part.passed]
    return all(map(_only_graders_failed, failed)) if failed else grading.metadata.grader_error


def _named_scores(row: Row) -> dict[str, Verdict]:
    """Groups assertions by metric, or else by type. The row's own named scores are added to those."""
    grading = row.grading_result or Grading()
    parts = grading.component_results
    # promptfoo also lists an assertion's nested results at the top level. Don't count them twice.
    inner = {(child.score, child.reason) for part in parts if part.assertion for child in part.component_results}
    groups: dict[str, list[Grading]] = {}
    named: dict[str, float | None] = {}
    for part in parts:
        for source in (*part.component_results, part):
            named |= source.named_scores
        repeated = not part.component_results and (part.score, part.reason) in inner
        if part.assertion and part.score is not None and not repeated and not part.metadata.grader_error:
            groups.setdefault(sys.intern(part.assertion.metric or part.assertion.type), []).append(part)
    verdicts = {name: verdict for name, group in groups.items() if name and (verdict := _mean(group))}
    for name, score in (named | grading.named_scores | row.named_scores).items():
        # Before promptfoo recorded weights, a metric's score was the sum of its assertions.
        if score is not None and (name not in verdicts or name in grading.named_score_weights):
            verdicts[name] = Verdict(score, verdicts[name].reason if name in verdicts else "")
    return verdicts


def _mean(group: list[Grading]) -> Verdict | None:
    weights = [part.assertion.weight or 0 for part in group if part.assertion]
    weights = weights if any(weights) else [1] * len(group)
    mean = finite(sum((part.score or 0) * weight for part, weight in zip(group, weights, strict=True)) / sum(weights))
    worst = min(group, key=lambda part: part.score or 0)
    return None if mean is None else Verdict(mean, without_credentials(worst.reason))


def _add_activity(row: Row, attempt: Attempt) -> None:
    activity = attempt.activity
    activity.message("user", row.prompt.raw)
    tools = _called_tools(row.response.output)
    for name in tools:
        activity.tool_call(name, None)
    if not tools:
        activity.message("assistant", attempt.output or "")
    tokens = row.response.token_usage
    is_total = _PROGRAM_PROVIDER.match(row.provider.id) or (tokens.num_requests or 1) > 1
    activity.event(
        EventType.AGENT_TURN if is_total else EventType.MODEL_CALL,
        latency_ms=attempt.duration_ms,
        ok=attempt.output is not None or not row.error,
        model=row.provider.id,
        usage=NO_USAGE if row.response.cached else tokens.as_usage(row.cost),
    )
    if row.grading_result and (usage := row.grading_result.tokens_used.as_usage()) != NO_USAGE:
        activity.event(EventType.JUDGE_CALL, usage=usage)


def _called_tools(output: Any) -> list[str]:
    calls = output.get("tool_calls") if isinstance(output, dict) else output
    functions = [call.get("function") for call in calls if isinstance(call, dict)] if isinstance(calls, list) else []
    return [as_text(function["name"]) for function in functions if isinstance(function, dict) and "name" in function]
