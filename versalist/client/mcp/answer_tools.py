"""MCP tools with which the host's own agent takes a challenge, through the run protocol."""

from dataclasses import dataclass
from typing import Annotated, Any
from uuid import UUID

from pydantic import Field

from versalist import limits
from versalist.client.local.source import find_source
from versalist.client.mcp.challenge_tools import Challenge
from versalist.client.mcp.paging import Limit, pick
from versalist.client.mcp.run_tools import RUN_FIELDS
from versalist.client.remote.challenges import challenge_path, without_none
from versalist.client.remote.client import Client
from versalist.utils.validation import OutputsChoice, Visibility

_SETUP_FIELDS = "id status trials skill tools max_steps user scores_calls reported_dimensions"


@dataclass(frozen=True)
class AnswerTools:
    client: Client

    def start_run(
        self,
        challenge: Challenge,
        model_id: Annotated[str, Field(description="What will answer. This is your own claim")],
        trials: Annotated[int, Field(ge=1, le=limits.TRIALS)] = 1,
        skill_bundle_id: UUID | None = None,
        visibility: Visibility = "workspace",
        outputs_visibility: OutputsChoice = None,
        label: Annotated[str | None, Field(description="A name to know the run by")] = None,
        limit: Limit = 5,
    ) -> dict[str, Any]:
        """Start a self-reported run on a challenge's public cases, and get the first of them. Answer each with
        send_step, get more with resume_run, and end with complete_run. Needs execute:runs and read:challenges."""
        body = without_none(
            challenge_id=self.client.get(challenge_path(challenge))["id"],
            model_id=model_id,
            trials=trials,
            skill_bundle_id=skill_bundle_id,
            visibility=visibility,
            outputs_visibility=outputs_visibility,
            tools_once=True,
            **find_source(label=label),
        )
        return _with_cases(self.client.post("/api/v1/runs", body), limit)

    def resume_run(self, run_id: UUID, limit: Limit = 5) -> dict[str, Any]:
        """Get the next cases that lack an answer, each with its `missing_trials`. If the run has ended short, this
        opens its retry, so go on with the `id` in the reply. Needs execute:runs."""
        return _with_cases(self.client.post(f"/api/v1/runs/{run_id}/resume", {"tools_once": True}), limit)

    def send_step(
        self,
        run_id: UUID,
        gold_item_id: str,
        trial: Annotated[int, Field(ge=1, le=limits.TRIALS)] = 1,
        agent_output: Annotated[str, Field(description="Default: the last assistant text of `messages`")] = "",
        messages: Annotated[
            list[dict[str, Any]] | None, Field(description="The conversation with every tool call, in OpenAI's format")
        ] = None,
        scores: Annotated[
            dict[str, Any] | None, Field(description="For `reported_dimensions`: a number or {score, reason} each")
        ] = None,
    ) -> dict[str, Any]:
        """Send one trial's result, which the server scores. The first result for a trial stands.
        Needs execute:runs."""
        output = agent_output if agent_output or (messages is None and not scores) else None
        step = without_none(
            gold_item_id=gold_item_id, trial=trial, agent_output=output, messages=messages, scores=scores
        )
        return self.client.post(f"/api/v1/runs/{run_id}/steps", {"steps": [step]})

    def complete_run(self, run_id: UUID) -> dict[str, Any]:
        """End a run of yours, and get its score. Where a judge or the sandbox scores it, it is still `running`, and
        get_run has the score later. Needs execute:runs."""
        run = self.client.post(f"/api/v1/runs/{run_id}/complete", {})
        return pick(run, f"{RUN_FIELDS} diagnosis error_message")


def _with_cases(run: dict[str, Any], limit: int) -> dict[str, Any]:
    return {**pick(run, _SETUP_FIELDS), "cases": run["cases"][:limit], "cases_left": len(run["cases"])}
