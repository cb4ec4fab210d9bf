"""The Agent Trajectory Interchange Format, which Harbor's agents write. It holds no score."""

from pathlib import Path
from typing import Any

from pydantic import Field

from versalist.formats.importers.activity import Activity
from versalist.formats.importers.shapes import Content, Count, Measure, Moment, Shape, Text, each
from versalist.records import EventType, Usage


class Metrics(Shape):
    prompt_tokens: Count = None
    completion_tokens: Count = None
    cached_tokens: Count = None
    cost_usd: Measure = None


class Totals(Shape):
    total_prompt_tokens: Count = None
    total_completion_tokens: Count = None
    total_cached_tokens: Count = None
    total_cost_usd: Measure = None


class ToolCall(Shape):
    tool_call_id: Text = ""
    function_name: Text
    arguments: Any = None


class ToolResult(Shape):
    source_call_id: Text = ""
    content: Content = ""


class Observation(Shape):
    results: list[ToolResult] = Field(default_factory=list)


class Step(Shape):
    source: Text
    timestamp: Moment = None
    model_name: Text = ""
    message: Content = ""
    tool_calls: list[ToolCall] = Field(default_factory=list)
    observation: Observation = Field(default_factory=Observation)
    metrics: Metrics | None = None
    is_copied_context: bool = False
    llm_call_count: Count = None


class Agent(Shape):
    model_name: Text = ""


class Trajectory(Shape):
    agent: Agent = Agent()
    steps: list[Step]
    final_metrics: Totals = Totals()
    continued_trajectory_ref: Text = ""
    subagent_trajectories: list["Trajectory"] = []


def read_trajectory(path: Path) -> Activity:
    """Reads a trajectory file, and the files in the same folder that continue it."""
    activity, seen = Activity(), set()
    while True:
        seen.add(path.name)
        trajectory = Trajectory.read_file(path, steps=each(Step.read))
        _add_steps(activity, trajectory)
        # Use only the file name, so that the reference cannot point outside the folder.
        following = Path(trajectory.continued_trajectory_ref).name
        path = path.parent / following
        if not following or following in seen or not path.is_file():
            break
    # A continued file's totals may cover only its own part.
    if len(seen) == 1:
        totals = trajectory.final_metrics
        tokens = (totals.total_prompt_tokens, totals.total_completion_tokens, totals.total_cached_tokens)
        activity.reconcile_usage(Usage(*tokens, cost_usd=totals.total_cost_usd), model=trajectory.agent.model_name)
    return activity


def _add_steps(activity: Activity, trajectory: Trajectory) -> None:
    for step in trajectory.steps:
        if step.is_copied_context:
            continue
        activity.message("assistant" if step.source == "agent" else step.source, step.message)
        if step.metrics or (step.source == "agent" and step.llm_call_count != 0):
            used = step.metrics or Metrics()
            usage = Usage(used.prompt_tokens, used.completion_tokens, used.cached_tokens, cost_usd=used.cost_usd)
            model = step.model_name or trajectory.agent.model_name
            activity.event(EventType.MODEL_CALL, step.timestamp, model=model, usage=usage)
        _add_tool_calls(activity, step)
    for subagent in trajectory.subagent_trajectories:
        # Keep a subagent's events, for their tokens, but not its messages, which are not the agent's answer.
        delegated = Activity()
        _add_steps(delegated, subagent)
        activity.events += delegated.events


def _add_tool_calls(activity: Activity, step: Step) -> None:
    outputs = {result.source_call_id: result.content for result in step.observation.results}
    for call in step.tool_calls:
        # A terminal agent sends several commands and then reads the screen once.
        output = outputs.get(call.tool_call_id, outputs.get("") if call is step.tool_calls[-1] else None)
        arguments = call.arguments if isinstance(call.arguments, dict) else {}
        status = None if output is None else "completed"
        activity.tool_use(call.function_name, arguments, status=status, output=output or "")
        activity.event(EventType.TOOL_CALL, step.timestamp)
