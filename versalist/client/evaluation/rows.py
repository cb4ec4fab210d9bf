"""A trial as a row of a result, the same with a server and with none."""

from collections.abc import Mapping
from typing import Any

from versalist.scoring.scales import Scale

_MEASURES = ("duration_ms", "input_tokens", "output_tokens")


def row_of(case: Mapping[str, Any], trial: Mapping[str, Any], scales: Mapping[str, Scale], fault: str | None) -> Any:
    """`case` and `trial` have the API's names. `fault` is why a scoring function gave no score."""
    score, scores, reasons = trial["score"], trial["dimension_scores"], trial["dimension_reasoning"] or {}
    missed = [name for name, scale in scales.items() if name in scores and not scale.passes(scores[name])]
    said = {name: reasons.get(name) or f"It scored {scores[name]:g} of {scales[name].max_score:g}." for name in missed}
    if trial["error_message"] or trial["no_answer"]:
        reason = next(filter(None, reasons.values()), None) if trial["no_answer"] else None
    else:
        reason = " ".join(text if len(scales) == 1 else f"{name}: {text}" for name, text in said.items()) or None
    calls = [event.get("name") for event in trial["trajectory"] or () if event["type"] == "tool_call"]
    return {
        "key": case["key"],
        "trial": trial["trial"],
        "input": case["input"],
        "expected": case["expected"],
        "output": trial["agent_output"],
        "status": trial["status"],
        "passed": None if score is None else trial["status"] == "passed",
        "score": None if score is None else round(100 * score / case["step_max_score"], 9),
        "reason": reason,
        "error": fault or trial["error_message"],
        "failure_category": trial["failure_category"],
        "tool_calls": calls if calls or trial["calls_known"] else None,
        **{name: trial[name] for name in _MEASURES},
        "tags": list(case["tags"] or ()),
        "critical": bool(case["critical"]),
        **{f"scores.{name}": None if score is None else scores.get(name) for name in scales},
    }
