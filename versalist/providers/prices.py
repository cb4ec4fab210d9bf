"""Estimated cost, from the price data that genai-prices ships with. Nothing is fetched."""

import re
from dataclasses import dataclass
from datetime import UTC, datetime
from decimal import Decimal
from functools import lru_cache
from typing import Any

from versalist.providers.directory import PROVIDERS
from versalist.records import Usage

# Behind a custom endpoint, only these names must be paid models. Any other may be self-hosted, and free.
_CLOSED_MODELS = {"openai": r"gpt-(?!oss)|o\d", "anthropic": "claude-", "google": "gemini-"}


@dataclass(frozen=True, slots=True)
class Price:
    """An entry in the price data, or the credential's own rates in USD per million tokens."""

    source: str
    price_list: str | None = None
    model: str = ""
    input_rate: float = 0
    output_rate: float = 0

    @property
    def is_free(self) -> bool:
        return self.price_list is None and self.input_rate == self.output_rate == 0

    def cost(self, usage: Usage) -> float | None:
        sent, received = usage.input_tokens, usage.output_tokens
        if sent is None or received is None:
            return None
        if self.price_list is None:
            return (sent * self.input_rate + received * self.output_rate) / 1e6
        return _listed_cost(self.price_list, self.model, sent, received, min(usage.cached_tokens or 0, sent))


def _listed_cost(price_list: str, model: str, sent: int, received: int, cached: int) -> float:
    """Multiplies the library's rates, as a test checks for every listed model.

    Its `calc_price` takes 65 µs a call, and storing spans took twice as long with it.
    """
    rates = _entry(price_list, model).model.get_prices(datetime.now(UTC))
    cached_rate = rates.input_mtok if rates.cache_read_mtok is None else rates.cache_read_mtok
    items = [(rates.input_mtok, sent - cached), (cached_rate, cached), (rates.output_mtok, received)]
    for_tokens = sum(_rate_at(rate, sent) * count for rate, count in items) / Decimal(1_000_000)
    return float(for_tokens + _rate_at(rates.requests_kcount, sent) / 1_000)


def _rate_at(rate: Any, sent: int) -> Decimal:
    """With tiers, the prompt's length picks one rate for all of the call's tokens."""
    if rate is None or isinstance(rate, Decimal):
        return rate or Decimal(0)
    return next((tier.price for tier in reversed(rate.tiers) if sent > tier.start), rate.base)


@lru_cache(maxsize=1024)
def _entry(price_list: str, model: str) -> Any:
    """Raises LookupError for a model that has no price."""
    import genai_prices

    return genai_prices.calc_price(genai_prices.Usage(input_tokens=1000), model, provider_id=price_list)


@lru_cache(maxsize=1024)
def listed_price(provider_id: str, model: str) -> Price | None:
    price_list = PROVIDERS[provider_id].price_list
    if provider_id == "custom":
        price_list = next((maker for maker, names in _CLOSED_MODELS.items() if re.match(names, model)), None)
    if price_list is None:
        return None
    name = model.removeprefix("google/") if price_list == "google" else model
    try:
        match = _entry(price_list, name)
    except LookupError:
        return None
    # Matching is loose, so the run shows which entry was used.
    return Price(f"list price of {match.provider.name} {match.model.id}", price_list, name)


def priced(usage: Usage, model_id: str | None) -> Usage:
    """For a call made elsewhere: its own cost if it has one, or else the list price of a well-known closed model."""
    lacks_cost = usage.cost_usd is None and usage.input_tokens is not None
    price = listed_price("custom", model_id.rpartition("/")[2]) if model_id and lacks_cost else None
    if price is None:
        return usage
    return Usage(
        usage.input_tokens, usage.output_tokens, usage.cached_tokens, usage.reasoning_tokens, price.cost(usage)
    )
