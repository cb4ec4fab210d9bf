"""What is stored of a trial's trajectory and state: no credentials, a bounded size, and arguments only where due."""

from dataclasses import replace
from typing import Any

from versalist import limits
from versalist.records import TrialRecord, Verdict
from versalist.redaction.nested import Masker, masked_text, size_of
from versalist.redaction.spans import MASK
from versalist.trajectories import masked

_LENGTHS = {
    "command": 20_000,
    "output": limits.COMMAND_OUTPUT_CHARACTERS,
    "text": 100_000,
    "arguments": limits.TOOL_VALUE_CHARACTERS,
    "result": limits.TOOL_VALUE_CHARACTERS,
}
_LABEL_LENGTH = 1_000
_LONGEST = max(_LENGTHS.values())
_TOOL_VALUES = ("arguments", "result")
# An event's `cut` names those of these that are not stored whole.
_SCORED = ("text", *_TOOL_VALUES)
_SHORTEST_SECRET, _MOST_SECRETS = 4, 100


def storable_trial(trial: TrialRecord, *, keeps_arguments: bool) -> TrialRecord:
    """Leaves `trial` whole, for its scorers."""
    if not (trial.trajectory or trial.reported or trial.state is not None):
        return trial
    events = trial.trajectory if keeps_arguments else [_without_tool_values(event) for event in trial.trajectory]
    if trial.is_storable:
        return replace(trial, trajectory=events)
    masker, share = Masker(), _share(events)
    kept = replace(trial, trajectory=[_storable_event(event, masker, share) for event in events], is_storable=True)
    if any(before.get("name") != after.get("name") for before, after in zip(events, kept.trajectory, strict=True)):
        kept.calls_known = False
    kept.state = masker.data(trial.state, limits.STATE_CHARACTERS)
    kept.state_cut = trial.state_cut or kept.state != trial.state
    # A reason may quote an argument.
    secrets = sorted((each for each in masker.secrets if len(each) >= _SHORTEST_SECRET), key=len, reverse=True)
    del secrets[_MOST_SECRETS:]
    kept.error = trial.error and _without(secrets, trial.error)
    kept.verdicts, kept.reported = (
        {name: Verdict(each.score, _without(secrets, each.reason)) for name, each in verdicts.items()}
        for verdicts in (trial.verdicts, trial.reported)
    )
    kept.judgements = [(name, score, _without(secrets, reason)) for name, score, reason in trial.judgements]
    return kept


def mask_reasons(trial: TrialRecord) -> None:
    """For the error and the reasons of a trial from an outside source, which has them even with no trajectory."""
    trial.error = trial.error and masked(trial.error)
    trial.verdicts = {name: Verdict(each.score, _without([], each.reason)) for name, each in trial.verdicts.items()}


def _without(secrets: list[str], text: str) -> str:
    for secret in secrets:
        text = text.replace(secret, MASK)
    return text and masked(text)


def _without_tool_values(event: dict[str, Any]) -> dict[str, Any]:
    if event["type"] != "tool_call":
        return event
    return {name: value for name, value in event.items() if name not in (*_TOOL_VALUES, "cut")}


def _share(events: list[dict[str, Any]]) -> int:
    """The length to which the longest values must be cut, so that all fit. No event is left out."""
    sizes = sorted(
        min(len(value) if isinstance(value, str) else size_of(value), _LENGTHS.get(name, _LABEL_LENGTH))
        for event in events
        for name, value in event.items()
        if _is_content(name, value)
    )
    room = limits.TRAJECTORY_CHARACTERS
    for count, size in enumerate(sizes):
        if size * (left := len(sizes) - count) > room:
            return max(room // left, 1)
        room -= size
    return _LONGEST


def _is_content(name: str, value: Any) -> bool:
    return name == "arguments" or (isinstance(value, str) and name != "type")


def _storable_event(event: dict[str, Any], masker: Masker, share: int) -> dict[str, Any]:
    stored = dict(event)
    for name, value in event.items():
        if _is_content(name, value):
            length = min(_LENGTHS.get(name, _LABEL_LENGTH), share)
            stored[name] = masker.data(value, length) if name == "arguments" else masked_text(value, length)
    if cut := [name for name in _SCORED if name in event.get("cut", ()) or stored.get(name) != event.get(name)]:
        stored["cut"] = cut
    return stored
