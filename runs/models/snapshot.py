"""What a run pins besides its challenge and skill versions."""

from typing import Self
from uuid import UUID

from pydantic import BaseModel, Field

from catalog.providers.endpoints import HostedModel
from versalist.providers.prices import Price
from versalist.utils.hashing import content_hash
from versalist.utils.validation import Strict


class CallSettings(Strict):
    """Left out, temperature and the token limit are the provider's own."""

    temperature: float | None = Field(default=None, ge=0, le=2)
    max_output_tokens: int | None = Field(default=None, ge=1, le=1_000_000)
    seed: int | None = Field(default=None, ge=0, le=2_000_000_000, description="Each further trial adds one to it")
    timeout_seconds: float = Field(default=120, ge=0.1, le=3_600)


class PinnedModel(BaseModel):
    credential_id: UUID
    provider: str
    base_url: str
    name: str
    price: Price | None

    @classmethod
    def of(cls, model: HostedModel) -> Self:
        credential = model.credential
        return cls(
            credential_id=credential.id,
            provider=credential.provider,
            base_url=credential.base_url,
            name=model.name,
            price=model.price,
        )


class Snapshot(BaseModel):
    settings: CallSettings
    # The models that this server calls for the run, by id.
    models: dict[str, PinnedModel]
    # Why private cases were left out, if they were.
    scope_reason: str | None = None
    idle_seconds: int | None = None
    # How a runner talks to its agent, if it said.
    io: str | None = None
    sandbox_seconds: int | None = None
    # See `runs/revisions.py`.
    scorer_revisions: dict[str, list[int]] = {}

    @property
    def execution_mode(self) -> str:
        return "sandbox" if self.sandbox_seconds else "llm_only"

    def contract_hash(self) -> str:
        """Equal for two runs that asked the same models in the same way."""
        models = [[pinned.provider, pinned.base_url, pinned.name] for _, pinned in sorted(self.models.items())]
        return content_hash([models, self.settings.temperature, self.settings.max_output_tokens, self.settings.seed])
