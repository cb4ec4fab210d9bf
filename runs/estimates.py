"""The calls that a run's mean trial is likely to make, judged before any is made."""

from collections import defaultdict
from collections.abc import Iterable
from typing import NamedTuple

from catalog.challenges.versions import setup_of
from catalog.models import ChallengeVersion, SkillVersion
from runs.models.snapshot import Snapshot
from versalist.providers.call_costs import ASSUMED_ANSWER_TOKENS, BYTES_PER_TOKEN, FIRST_CAUTION
from versalist.providers.tool_calls import Tools
from versalist.records import Usage
from versalist.utils.text import as_text

# Where the cases do not say how many: an agent's steps that call tools, and a played user's messages.
ASSUMED_TOOL_STEPS = 3
ASSUMED_USER_MESSAGES = 5
ASSUMED_MESSAGE_TOKENS = 100


class Calls(NamedTuple):
    model_id: str
    # Of the mean one.
    usage: Usage
    times: float


def judge_calls(version: ChallengeVersion) -> dict[str, float]:
    """How often the mean trial calls each judge's model, for the rubric and for its case's own checks."""
    calls = defaultdict[str, float](float, version.case_needs.get("judge_calls", {}))
    for scorer in (each["scorer"] for each in version.dimensions):
        if "model_id" in scorer:
            calls[scorer["model_id"]] += 1
    return calls


def likely_calls(
    version: ChallengeVersion, skill: SkillVersion | None, model_id: str, snapshot: Snapshot
) -> list[Calls]:
    """The agent's come first. Each of its steps is sent the tools, and all that came before."""
    setup, means = setup_of(version), version.case_needs.get("conversation", {})
    answer = min(ASSUMED_ANSWER_TOKENS, snapshot.settings.max_output_tokens or ASSUMED_ANSWER_TOKENS)
    question = version.mean_input_length // BYTES_PER_TOKEN
    tools = (Tools(setup.tools).byte_count + means.get("tools_length", 0)) // BYTES_PER_TOKEN
    played = min(setup.user.max_turns, ASSUMED_USER_MESSAGES) if setup.user else 0
    tool_steps = (means.get("expected_calls") or ASSUMED_TOOL_STEPS) if tools else 0
    steps = min(setup.max_steps, max(1, played) + means.get("turns", 0) + tool_steps)
    canned = [len(as_text(tool.result)) for tool in setup.tools if tool.result is not None]
    result = max(means.get("result_length", 0), sum(canned) / len(canned) if canned else 0) / BYTES_PER_TOKEN
    history = round((steps - 1) * (answer + max(ASSUMED_MESSAGE_TOKENS, result)))

    opening = (len(skill.content) // BYTES_PER_TOKEN if skill else 0) + question + round(tools)
    calls = [Calls(model_id, Usage(opening + history // 2, answer), steps)]
    if setup.user:
        role = ASSUMED_MESSAGE_TOKENS + len(setup.user.instructions) // BYTES_PER_TOKEN + question
        heard = (played - 1) * (answer + ASSUMED_MESSAGE_TOKENS) // 2
        calls.append(Calls(setup.user.model_id, Usage(role + heard, ASSUMED_MESSAGE_TOKENS), played))
    verdict = Usage(question + history + 2 * answer, ASSUMED_ANSWER_TOKENS)
    return calls + [Calls(judge, verdict, times) for judge, times in judge_calls(version).items()]


def likely_cost(calls: Iterable[Calls], snapshot: Snapshot) -> float | None:
    """Of the models that have a price, or None when none has."""
    prices = {model_id: pinned.price for model_id, pinned in snapshot.models.items()}
    costs = [times * (price.cost(usage) or 0) for model_id, usage, times in calls if (price := prices.get(model_id))]
    return sum(costs) if costs else None


def conversation_hold(
    version: ChallengeVersion, skill: SkillVersion | None, model_id: str, snapshot: Snapshot
) -> float:
    """What to allow for a trial beyond one call to each model, until one has ended and shown its cost."""
    calls = likely_calls(version, skill, model_id, snapshot)
    return FIRST_CAUTION * (likely_cost(calls, snapshot) or 0) if calls[0].times > 1 else 0
