"""MCP tools for challenges. Each goes through the HTTP API, so the key's scopes decide what it may do."""

from dataclasses import dataclass
from typing import Annotated, Any, Literal
from uuid import UUID

from pydantic import Field

from versalist.client.mcp.paging import Limit, Offset, page_of, pick
from versalist.client.mcp.run_tools import RUN_FIELDS
from versalist.client.remote.challenges import challenge_path, send_submission, without_none
from versalist.client.remote.client import Client
from versalist.utils.validation import Visibility

Challenge = Annotated[str, Field(description="A challenge's slug or id")]


@dataclass(frozen=True)
class ChallengeTools:
    client: Client

    def list_challenges(self, search: str = "", limit: Limit = 20, offset: Offset = 0) -> dict[str, Any]:
        """List your workspace's challenges and public ones. Every word of `search` must be in the slug, title or
        brief. Needs the scope read:challenges."""
        found = self.client.get("/api/challenges", search=search, include_public=True, limit=limit, offset=offset)
        fields = "id slug title visibility version case_count public_case_count"
        return page_of([pick(each, fields) for each in found["items"]], offset, found["total"])

    def get_challenge(self, challenge: Challenge) -> dict[str, Any]:
        """Read a challenge's brief, rubric, version and numbers of cases. Needs read:challenges."""
        return self.client.get(challenge_path(challenge))

    def get_challenge_markdown(self, challenge: Challenge) -> str:
        """Read a challenge as one Markdown document to work from. Needs read:challenges."""
        return self.client.get(f"{challenge_path(challenge)}/markdown")["markdown"]

    def get_evaluation_breakdown(self, challenge: Challenge) -> dict[str, Any]:
        """See how a challenge is scored: each dimension's scorer, points and share of the total. For the scores of
        one run, use get_run. Needs read:challenges."""
        found = self.client.get(challenge_path(challenge))
        points = sum(each["max_score"] for each in found["dimensions"])
        return {
            **pick(found, "id slug version execution_mode public_case_count"),
            "private_case_count": found["case_count"] - found["public_case_count"],
            "points_per_case": round(points, 9),
            "dimensions": [
                {**each, "weight_percentage": round(100 * each["max_score"] / points, 1)}
                for each in found["dimensions"]
            ],
        }

    def get_gold_examples(self, challenge: Challenge, limit: Limit = 10, offset: Offset = 0) -> dict[str, Any]:
        """Read a challenge's public cases, with their expected values. Needs read:challenges."""
        found = self.client.get(f"{challenge_path(challenge)}/gold-items", limit=limit, offset=offset)
        return page_of(found["items"], offset, found["total"])

    def get_leaderboard(
        self,
        challenge: Challenge,
        board: Literal["verified", "verified_public", "self_reported"] | None = None,
        version: int | None = None,
        limit: Limit = 10,
        offset: Offset = 0,
    ) -> dict[str, Any]:
        """Rank the runs you may see on one version of a challenge, with 95% intervals. Scores on different boards
        are not comparable. The default is the first board that has a run. Needs read:challenges."""
        query = without_none(board=board, version=version, limit=limit, offset=offset)
        found = self.client.get(f"{challenge_path(challenge)}/leaderboard", **query)
        entries = [pick(each, f"rank score_interval {RUN_FIELDS}") for each in found["items"]]
        return {**pick(found, "version board boards"), **page_of(entries, offset, found["total"])}

    def submit_solution(
        self,
        challenge: Challenge,
        url: str | None = None,
        run_id: UUID | None = None,
        title: str = "",
        description: str = "",
        visibility: Visibility = "workspace",
    ) -> dict[str, Any]:
        """Submit a solution: its `url`, a completed run of yours, a description, or several of these. You can
        submit once to each version of a challenge. Needs write:submissions, and read:challenges to use a slug."""
        fields = {"url": url, "episode_id": run_id, "title": title, "description": description}
        return _submission(send_submission(self.client, challenge, visibility=visibility, **fields))

    def get_my_submissions(self, limit: Limit = 20, offset: Offset = 0) -> dict[str, Any]:
        """List your submissions, newest first. Needs read:submissions."""
        found = self.client.get("/api/user/submissions", limit=limit, offset=offset)
        return page_of([_submission(each) for each in found["items"]], offset, found["total"])


def _submission(found: dict[str, Any]) -> dict[str, Any]:
    run = found["episode"] and pick(
        found["episode"], "id score_percentage score_range provenance_level evaluation_scope"
    )
    fields = "id challenge_id challenge_slug challenge_version title description url visibility created_at"
    return {**pick(found, fields), "run": run}
