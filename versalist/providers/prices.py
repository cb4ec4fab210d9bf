"""Estimated cost, from the price data that genai-prices ships with. Nothing is fetched."""

import re
import time
from dataclasses import dataclass, replace
from datetime import UTC, datetime
from decimal import Decimal
from functools import lru_cache
from typing import Any

from versalist.providers.directory import PROVIDERS
from versalist.records import Usage

# Behind a custom endpoint, only these names must be paid models. Any other may be self-hosted, and free.
_CLOSED_MODELS = {"openai": r"gpt-(?!oss)|o\d", "anthropic": "claude-", "google": "gemini-"}
# What Google's API and gateways put before a model's name.
_PREFIXES = re.compile(r"^(?:(?:anthropic|azure|gemini|google|models|openai|openrouter|publishers|vertex_ai)/)+")
# OpenRouter's suffixes that choose a host or add a search, and leave the model as it is.
_ROUTING_SUFFIXES = re.compile(r":(?:exacto|floor|nitro|online)(?=:|$)")
_MILLION = Decimal(1_000_000)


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
        return _listed_cost(self.price_list, self.model, sent, received, usage)


def _listed_cost(price_list: str, model: str, sent: int, received: int, usage: Usage) -> float:
    """Multiplies the library's rates, as a test checks for every listed model.

    Its `calc_price` takes 65 µs a call, and storing spans took twice as long with it.
    """
    rates, per_thousand_calls = _rates(price_list, model, int(time.time() // 60))
    read = min(usage.cached_tokens or 0, sent)
    written = min(usage.cache_write_tokens or 0, sent - read)
    written_1h = min(usage.cache_write_1h_tokens or 0, written)
    counts = (sent - read - written, read, written - written_1h, written_1h, received)
    for_tokens = sum(_rate_at(rate, sent) * count for rate, count in zip(rates, counts, strict=True) if count)
    return float(for_tokens / _MILLION + _rate_at(per_thousand_calls, sent) / 1_000)


@lru_cache(maxsize=1024)
def _rates(price_list: str, model: str, minute: int) -> tuple[tuple[Any, ...], Any]:
    """For input, cache reads, both kinds of cache write and output; and for calls. Some change with the time of day."""
    rates = _entry(price_list, model).model.get_prices(datetime.fromtimestamp(60 * minute, UTC))
    read, write = (_either(rate, rates.input_mtok) for rate in (rates.cache_read_mtok, rates.cache_write_mtok))
    by_token = (rates.input_mtok, read, write, _either(rates.cache_write_1h_mtok, write), rates.output_mtok)
    return by_token, rates.requests_kcount


def _either(rate: Any, otherwise: Any) -> Any:
    return otherwise if rate is None else rate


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
    price_list, name = PROVIDERS[provider_id].price_list, _ROUTING_SUFFIXES.sub("", model)
    if provider_id == "custom" or price_list == "google":
        name = _PREFIXES.sub("", name)
    if name.endswith(":free"):
        return Price("OpenRouter's free tier") if provider_id == "openrouter" else None
    if provider_id == "custom":
        price_list = next((maker for maker, names in _CLOSED_MODELS.items() if re.match(names, name)), None)
    if price_list is None:
        return None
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
    return usage if price is None else replace(usage, cost_usd=price.cost(usage))
