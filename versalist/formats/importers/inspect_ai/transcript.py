"""A sample's events and messages, read as an activity."""

from collections.abc import Iterator
from typing import Any

from versalist import limits
from versalist.errors import TooLarge
from versalist.formats.importers.activity import Activity, elapsed_ms
from versalist.formats.importers.inspect_ai.schema import Event, ModelEvent, Sample, SandboxEvent
from versalist.formats.importers.json_stream import JsonStream
from versalist.records import NO_USAGE, EventType
from versalist.utils.text import as_text

_ATTACHMENT = "attachment://"
_SHAPES: dict[str, type[Event]] = {
    "model": ModelEvent,
    "sandbox": SandboxEvent,
    "tool": Event,
    "span_begin": Event,
    "step": Event,
}
_PHASES = {
    "init": "init",
    "solvers": "solver",
    "solver": "solver",
    "scorers": "scorer",
    "scorer": "scorer",
    "tool": "tool",
}


def read_events(stream: JsonStream) -> Any:
    if stream.peek() != "[":
        return stream.value()
    return [event for _ in stream.items() for event in _wanted_events(stream.value(), stream)]


def _wanted_events(data: Any, stream: JsonStream) -> Iterator[Event]:
    if not isinstance(data, dict):
        return
    if shape := _SHAPES.get(as_text(data.get("event"))):
        yield shape.checked(data, stream)
    # Older logs nest a tool's or a subtask's events inside it.
    if isinstance(nested := data.get("events"), list):
        for inner in nested:
            yield from _wanted_events(inner, stream)


class Transcript:
    def __init__(self, sample: Sample) -> None:
        self.activity = Activity()
        # These two decide whether an error was the agent's fault or the provider's.
        self.last_phase = ""
        self.last_call_failed = False
        self._sample = sample
        self._phases: dict[str, str] = {}
        self._last_tool_span = ""
        self._call_in_span: dict[str, str] = {}
        self._exit_codes: dict[str, int | None] = {}
        self._answers = self._repeated_length = 0
        self._cited: set[str] = set()
        self._solver_actions: dict[int, list[SandboxEvent]] = {}
        for event in sample.events:
            self._add_event(event)
        if not any(isinstance(event, ModelEvent) for event in sample.events):
            for model, usage in sample.model_usage.items():
                self.activity.event(EventType.AGENT_TURN, model=model, usage=usage.as_usage())
        self._add_messages()

    def resolved(self, text: str) -> str:
        if not text.startswith(_ATTACHMENT):
            return text
        attachment = self._sample.attachments.get(text.removeprefix(_ATTACHMENT), text)
        # A short reference can expand to a megabyte, so limit the total size of repeated attachments.
        self._repeated_length += len(attachment) if text in self._cited else 0
        if self._repeated_length > limits.BATCH_BYTES:
            raise TooLarge(f"A sample repeats more than {limits.BATCH_BYTES // limits.MB} MB of its attachments.")
        self._cited.add(text)
        return attachment

    def _add_event(self, event: Event) -> None:
        phase = self._phases.get(event.span_id, self.last_phase)
        latency_ms = elapsed_ms(event.timestamp, event.completed)
        if isinstance(event, ModelEvent):
            self._add_call(event, latency_ms, judged=phase == "scorer" or event.role == "grader")
        elif isinstance(event, SandboxEvent):
            self.activity.event(EventType.SANDBOX_ACTION, event.timestamp, latency_ms, ok=not event.result)
            if event.span_id in self._call_in_span and phase != "scorer":
                self._exit_codes[self._call_in_span[event.span_id]] = event.result
            elif phase == "solver":
                self._solver_actions.setdefault(self._answers, []).append(event)
        elif event.event == "tool":
            self.activity.event(EventType.TOOL_CALL, event.timestamp, latency_ms, ok=not event.failed)
            # A tool event follows its own span_begin, but its span_id is that of the parent span.
            self._call_in_span[self._last_tool_span] = event.id
        elif event.event == "span_begin":
            outer = self._phases.get(event.parent_id, "")
            self.last_phase = self._phases[event.id] = outer if outer == "scorer" else _PHASES.get(event.type, outer)
            if event.type == "tool":
                self._last_tool_span = event.id
        elif event.action == "begin":
            self.last_phase = _PHASES.get(event.type, self.last_phase)

    def _add_call(self, call: ModelEvent, latency_ms: float | None, *, judged: bool) -> None:
        if latency_ms is None and call.output.time is not None:
            latency_ms = call.output.time * 1000
        # A cache hit repeats the usage of the original call, which must not count again.
        usage = call.output.usage.as_usage() if call.output.usage and call.cache != "read" else NO_USAGE
        event_type = EventType.JUDGE_CALL if judged else EventType.MODEL_CALL
        self.activity.event(event_type, call.timestamp, latency_ms, ok=not call.failed, model=call.model, usage=usage)
        self.last_call_failed = call.failed
        self._answers += not (judged or call.failed)

    def _add_messages(self) -> None:
        messages = self._sample.messages
        replies = {as_text(message.tool_call_id): message for message in messages if message.role == "tool"}
        answers = 0
        for message in messages:
            if message.role == "assistant":
                self._add_solver_actions(answers)
                answers += 1
            if message.role != "tool":
                self.activity.message(message.role, self.resolved(message.content))
            for call in message.tool_calls:
                reply = replies.get(call.id)
                self.activity.tool_use(
                    call.function,
                    {
                        name: self.resolved(value) if isinstance(value, str) else value
                        for name, value in call.arguments.items()
                    },
                    status=None if reply is None else "failed" if reply.error else "completed",
                    output=self.resolved(reply.content) if reply else "",
                    exit_code=self._exit_codes.get(call.id),
                )
        for remaining in list(self._solver_actions):
            self._add_solver_actions(remaining)

    def _add_solver_actions(self, answers: int) -> None:
        """Adds the sandbox actions that the solver itself took after that many answers. No message records them."""
        for action in self._solver_actions.pop(answers, []):
            if action.action == "exec":
                self.activity.command(self.resolved(action.cmd), action.result, self.resolved(action.output))
            elif action.action == "write_file":
                self.activity.file_change(self.resolved(action.file), "written")
