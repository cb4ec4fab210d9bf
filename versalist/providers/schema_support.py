import asyncio
from collections.abc import Awaitable, Callable
from dataclasses import dataclass, field, replace

from versalist.providers.calls import CallFailed, Prompt, Reply
from versalist.records import Cause

Ask = Callable[[Prompt], Awaitable[Reply]]


@dataclass(slots=True)
class SchemaSupport:
    """Finds out whether one model takes a JSON schema, and leaves it out where it does not."""

    # None until a call shows it.
    _is_taken: bool | None = None
    _was_tried: bool = False
    _trying: asyncio.Lock = field(default_factory=asyncio.Lock)

    async def ask(self, prompt: Prompt, ask: Ask) -> Reply:
        """The first call goes alone, so that an endpoint that takes no schema refuses only one."""
        async with self._trying:
            if not self._was_tried:
                self._was_tried = True
                return await self._with_or_without(prompt, ask)
        return await self._with_or_without(prompt, ask)

    async def _with_or_without(self, prompt: Prompt, ask: Ask) -> Reply:
        if self._is_taken is not False:
            try:
                reply = await ask(prompt)
            except CallFailed as failure:
                # Endpoints refuse a schema in their own words, and some with a 404 or a 500.
                is_refusal = failure.cause == Cause.PROVIDER_ERROR and failure.http_status not in (None, 401, 402, 429)
                if not (failure.is_bad_request or (is_refusal and self._is_taken is None)):
                    raise
            else:
                # Some servers hold a model's reasoning to the schema, and then it never gets to its answer.
                if self._is_taken or reply.text or reply.cut_off or not reply.reasoning:
                    self._is_taken = True
                    return reply
        reply = await ask(replace(prompt, json_schema=None))
        self._is_taken = bool(self._is_taken)
        return reply
