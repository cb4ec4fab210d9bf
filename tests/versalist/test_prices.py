import genai_prices
import pytest
from genai_prices.data import providers

from versalist.providers.directory import PROVIDERS
from versalist.providers.prices import Price, listed_price
from versalist.records import Usage

# Tokens sent, received, read from the cache, written to it, and written for an hour.
# The last two are on the edge of a usual tier, and past every tier.
CALLS = [
    (0, 0, 0, 0, 0),
    (1_234, 56, 0, 0, 0),
    (17_903, 1_970, 9_817, 8_000, 0),
    (200_000, 7, 1, 9, 4),
    (900_000, 7, 1, 9, 4),
]


@pytest.mark.parametrize("price_list", sorted({each.price_list for each in PROVIDERS.values()} - {None}))
def test_every_listed_model_costs_what_the_library_says(price_list):
    (provider,) = (each for each in providers if each.id == price_list)
    prefix = "accounts/fireworks/models/" if price_list == "fireworks" else ""
    models = [prefix + model.id for model in provider.models if model.is_match(prefix + model.id)]
    assert models
    for model in models:
        for sent, received, cached, written, for_an_hour in CALLS:
            writes = {"cache_write_tokens": written, "cache_write_1h_tokens": for_an_hour}
            tokens = genai_prices.Usage(input_tokens=sent, cache_read_tokens=cached, output_tokens=received, **writes)
            expected = genai_prices.calc_price(tokens, model, provider_id=price_list).total_price
            assert Price("", price_list, model).cost(Usage(sent, received, cached, **writes)) == float(expected), model


@pytest.mark.parametrize(
    ("provider", "written", "plain"),
    [
        ("gemini", "models/gemini-2.5-flash", "gemini-2.5-flash"),
        ("vertex", "publishers/google/models/gemini-2.5-flash", "gemini-2.5-flash"),
        ("custom", "models/gemini-2.5-flash", "gemini-2.5-flash"),
        ("custom", "openai/gpt-4o:floor", "gpt-4o"),
        ("openrouter", "meta-llama/llama-3.3-70b-instruct:nitro", "meta-llama/llama-3.3-70b-instruct"),
        ("openrouter", "openai/gpt-4o:online:floor", "openai/gpt-4o"),
    ],
)
def test_another_way_to_write_a_model_has_its_price(provider, written, plain):
    assert listed_price(provider, written) == listed_price(provider, plain)
    assert listed_price(provider, written).cost(Usage(1_000, 100)) > 0


def test_a_free_or_open_model_does_not_get_a_paid_ones_price():
    assert listed_price("openrouter", "openai/gpt-4o:free").cost(Usage(1_000, 100)) == 0
    for name in ("openai/gpt-oss-20b", "google/gemini-2.5-flash:free", "someone/claude-sonnet-4-5-distilled"):
        assert listed_price("custom", name) is None
