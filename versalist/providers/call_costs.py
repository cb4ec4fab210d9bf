"""What a model's next call may cost, judged from its prompt and from the calls that have ended."""

from dataclasses import dataclass

from versalist.providers.calls import Prompt, Reply
from versalist.providers.prices import Price
from versalist.records import Usage

BYTES_PER_TOKEN = 4
ASSUMED_ANSWER_TOKENS = 250
# With its reasoning, an answer can be 30 times as long as we assume.
LONG_ANSWER_TOKENS = 30 * ASSUMED_ANSWER_TOKENS
# The first call holds this many times as much as one whose model's answers are well known.
FIRST_CAUTION = 4


@dataclass(slots=True)
class CallCosts:
    price: Price
    _count: int = 0
    _dearest_usd: float = 0

    def note(self, usd: float) -> None:
        self._count += 1
        self._dearest_usd = max(self._dearest_usd, usd)

    @property
    def _caution(self) -> float:
        return 1 + (FIRST_CAUTION - 1) / (1 + self._count)

    @property
    def least_hold(self) -> float:
        """Any call may be as dear as the dearest so far, also one that is already under way."""
        return self._dearest_usd * self._caution

    def hold(self, prompt_bytes: int, token_limit: int | None) -> float:
        """The money to set aside for a call. A prompt has at most one token for each byte."""
        answer = round(LONG_ANSWER_TOKENS * self._caution)
        return max(self.least_hold, self._cost(prompt_bytes, answer, token_limit))

    def unanswered(self, prompt_bytes: int, token_limit: int | None) -> float:
        """The cost assumed for a call that was sent, and whose answer we never saw."""
        return max(self._dearest_usd, self._cost(tokens_in(prompt_bytes), ASSUMED_ANSWER_TOKENS, token_limit))

    def unreported(self, prompt: Prompt, reply: Reply) -> float:
        """The cost assumed for an answer that came without both token counts. Reasoning may be hidden from us."""
        written = max(ASSUMED_ANSWER_TOKENS, tokens_in(len((reply.written + reply.reasoning).encode())))
        if reply.cut_off and prompt.max_output_tokens:
            written = prompt.max_output_tokens
        sent = reply.usage.input_tokens or tokens_in(prompt.byte_count)
        return self._cost(sent, reply.usage.output_tokens or written, prompt.max_output_tokens)

    def _cost(self, sent: int, received: int, token_limit: int | None) -> float:
        return self.price.cost(Usage(sent, min(received, token_limit or received))) or 0


def tokens_in(byte_count: int) -> int:
    return -(-byte_count // BYTES_PER_TOKEN)
