"""One epoch of one sample, as an attempt."""

from collections.abc import Iterator
from typing import Any

from versalist.formats.importers.attempts import Attempt
from versalist.formats.importers.imported import ImportedCase
from versalist.formats.importers.inspect_ai.schema import Message, Problem, Sample
from versalist.formats.importers.inspect_ai.transcript import Transcript, read_events
from versalist.formats.importers.json_stream import JsonStream
from versalist.formats.importers.shapes import each, finite
from versalist.formats.importers.texts import clipped
from versalist.records import Category, Cause, Verdict
from versalist.utils.text import as_text

_GRADES = {"C": 1.0, "P": 0.5, "I": 0.0, "N": 0.0}
_ANSWERS = {"yes": 1.0, "true": 1.0, "no": 0.0, "false": 0.0}
_SCORER_FAULTS = ("grader_failed", "scoring_failed")


def read_sample(stream: JsonStream) -> Attempt:
    return attempt_of(
        Sample.read_by_field(stream, events=read_events, messages=each(Message.read), attachments=_read_attachments)
    )


def attempt_of(sample: Sample) -> Attempt:
    transcript = Transcript(sample)
    answers = [sample.output.completion, *(choice.message.content for choice in sample.output.choices[:1])]
    output = transcript.resolved(next(filter(None, answers), ""))
    # A log repeats its texts. Reuse the trajectory's strings to save memory.
    known = {entry["text"]: entry["text"] for entry in transcript.activity.trajectory if "text" in entry}
    question = _question(sample, transcript)
    target = "\n".join(sample.target) if isinstance(sample.target, list) else sample.target
    attempt = Attempt(
        ImportedCase(sample.id, known.get(question, question), target),
        order=(sample.epoch, ""),
        scores=dict(_verdicts(sample, known)),
        fault=_fault(sample, transcript),
        error=problem_text(sample.error) or (f"It reached its {sample.limit.type} limit." if sample.limit else None),
        output=known.get(output, output) or None,
        duration_ms=None if sample.total_time is None else sample.total_time * 1000,
        activity=transcript.activity,
    )
    if sample.invalidation:
        attempt.scores, attempt.fault, attempt.error = {}, None, "The sample was invalidated in Inspect AI."
    return attempt


def problem_text(problem: Problem | None) -> str | None:
    if problem is None:
        return None
    # A failed model call quotes its whole request, with its headers and tool inputs, before the reason.
    for line_break in ("\n", "\\n"):
        opening, found, rest = problem.message.partition(f"{line_break}Request:{line_break}")
        if found:
            _, ended, reason = rest.rpartition(line_break * 2)
            return opening + (reason if ended else "…")
    return problem.message or None


def _read_attachments(stream: JsonStream) -> Any:
    if stream.peek() != "{":
        return stream.value()
    return {name: read_attachment(stream) for name in stream.fields()}


def read_attachment(stream: JsonStream) -> str:
    text = as_text(stream.value())
    return "[media]" if text.startswith("data:") else clipped(text)


def _question(sample: Sample, transcript: Transcript) -> str:
    if isinstance(sample.input, str):
        parts = [transcript.resolved(sample.input)]
    else:
        named = len(sample.input) > 1
        parts = [f"{message.role}: " * named + transcript.resolved(message.content) for message in sample.input]
    if sample.choices:
        parts.append("\n".join(f"{_letter(index)}) {choice}" for index, choice in enumerate(sample.choices)))
    return clipped("\n\n".join(parts))


def _letter(index: int) -> str:
    return chr(ord("A") + index) if index < 26 else str(index - 25)


def _verdicts(sample: Sample, known: dict[str, str]) -> Iterator[tuple[str, Verdict]]:
    for scorer, score in sample.scores.items():
        if score.reason in _SCORER_FAULTS:
            continue
        named = isinstance(score.value, dict)
        values = {f"{scorer}.{name}": value for name, value in score.value.items()} if named else {scorer: score.value}
        for name, value in values.items():
            if (points := _points(value)) is not None:
                yield name, Verdict(points, known.get(score.explanation, score.explanation))


def _points(value: Any) -> float | None:
    if isinstance(value, str):
        return _GRADES.get(value, _ANSWERS.get(value.lower(), finite(value)))
    return finite(value)


def _fault(sample: Sample, transcript: Transcript) -> Category | Cause | None:
    if sample.error:
        if transcript.last_call_failed:
            return Cause.PROVIDER_ERROR
        crashed = transcript.last_phase in ("solver", "tool") and not sample.error.message.startswith("Cancelled")
        return Category.RUNTIME_ERROR if crashed else Cause.UNKNOWN
    if not sample.scores:
        return None
    if sample.limit and sample.limit.type != "operator":
        return Category.TIMEOUT if sample.limit.type in ("time", "working") else Category.OUTPUT_LIMIT
    return Cause.INVALID_OUTPUT
