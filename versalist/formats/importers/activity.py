"""What an agent did in one trial: a trajectory, which has text, and trace events, which have none."""

from dataclasses import dataclass, field, fields, replace
from datetime import datetime
from typing import Any

from versalist import limits
from versalist.formats.importers.shapes import measure
from versalist.formats.importers.texts import clipped, display_name
from versalist.records import NO_USAGE, Cause, EventRecord, EventType, Usage
from versalist.utils.text import as_text, shorten

# ATIF and Inspect AI record commands and edits only as tool calls, so they are recognised by the tool's name.
_SHELL_TOOLS = {
    "bash",
    "bash_command",
    "exec_command",
    "execute_bash",
    "run_command",
    "run_shell_command",
    "shell",
    "shell_command",
    "terminal",
}
_COMMAND_ARGUMENTS = ("command", "cmd", "keystrokes")
_FILE_TOOLS = {
    "write": "written",
    "write_file": "written",
    "edit": "modified",
    "edit_file": "modified",
    "multiedit": "modified",
}
_EDITOR_TOOLS = {"file_editor", "str_replace_based_edit_tool", "str_replace_editor", "text_editor"}
_EDITOR_CHANGES = {"create": "created", "insert": "modified", "str_replace": "modified", "undo_edit": "modified"}


@dataclass(slots=True)
class Activity:
    trajectory: list[dict[str, Any]] = field(default_factory=list)
    events: list[EventRecord] = field(default_factory=list)

    @property
    def agent_usage(self) -> Usage:
        return sum((event.usage for event in self.events if event.type != EventType.JUDGE_CALL), NO_USAGE)

    @property
    def last_answer(self) -> str | None:
        return next((entry["text"] for entry in reversed(self.trajectory) if entry.get("role") == "assistant"), None)

    def message(self, role: str, text: str) -> None:
        if text.strip():
            self.trajectory.append({"type": "message", "role": display_name(role), "text": clipped(text)})

    def command(self, command: str, exit_code: int | None, output: str) -> None:
        output = shorten(output, limits.COMMAND_OUTPUT_CHARACTERS)
        self.trajectory.append(
            {"type": "command", "command": clipped(command), "exit_code": exit_code, "output": output}
        )

    def tool_call(self, name: str, status: str | None) -> None:
        self.trajectory.append({"type": "tool_call", "name": display_name(name), "status": status})

    def file_change(self, path: str, change: str) -> None:
        self.trajectory.append({"type": "file_change", "path": clipped(path), "change": change})

    def tool_use(
        self, name: str, arguments: dict[str, Any], *, status: str | None, output: str, exit_code: int | None = None
    ) -> None:
        """Keeps none of the arguments except a shell command or an edited file's path."""
        tool = name.lower()
        command = next((arguments[key] for key in _COMMAND_ARGUMENTS if arguments.get(key)), None)
        if tool in _SHELL_TOOLS and command:
            words = command if isinstance(command, list) else [command]
            self.command(" ".join(map(as_text, words)), exit_code, output)
            return
        self.tool_call(name, status)
        change = _EDITOR_CHANGES.get(as_text(command)) if tool in _EDITOR_TOOLS else _FILE_TOOLS.get(tool)
        path = arguments.get("path") or arguments.get("file_path")
        if change and isinstance(path, str) and status != "failed":
            self.file_change(path, change)

    def event(
        self,
        event_type: EventType,
        started: datetime | None = None,
        latency_ms: float | None = None,
        *,
        ok: bool = True,
        model: str | None = None,
        usage: Usage = NO_USAGE,
    ) -> None:
        is_call = event_type in (EventType.MODEL_CALL, EventType.JUDGE_CALL)
        self.events.append(
            EventRecord(
                event_type,
                span_id="",  # Numbered once the whole run is known.
                started_us=microseconds(started),
                latency_ms=measure(latency_ms),
                ok=ok,
                cause=None if ok else Cause.PROVIDER_ERROR if is_call else Cause.UNKNOWN,
                model=display_name(model) if model else None,
                usage=usage,
            )
        )

    def reconcile_usage(
        self, total: Usage, started: datetime | None = None, latency_ms: float | None = None, model: str | None = None
    ) -> None:
        """Adds an event for the usage missing from the tool's total. If the events exceed it, the total wins."""
        rest, explained = {}, self.agent_usage
        for name in (each.name for each in fields(Usage)):
            whole, part = getattr(total, name), getattr(explained, name)
            if whole is None:
                continue
            if part is None:
                rest[name] = whole
            elif (gap := round(whole - part, 9)) > 0:
                rest[name] = gap
            elif gap < 0:
                rest[name] = whole
                self._clear_usage(name)
        if rest:
            self.event(EventType.AGENT_TURN, started, latency_ms, model=model, usage=Usage(**rest))

    def extend(self, other: "Activity") -> None:
        self.trajectory += other.trajectory
        self.events += other.events

    def _clear_usage(self, name: str) -> None:
        for event in self.events:
            if event.type != EventType.JUDGE_CALL:
                event.usage = replace(event.usage, **{name: None})


def microseconds(moment: datetime | None) -> int:
    return max(0, round(moment.timestamp() * 1_000_000)) if moment else 0


def elapsed_ms(start: datetime | None, end: datetime | None) -> float | None:
    return (end - start).total_seconds() * 1000 if start and end and start <= end else None
