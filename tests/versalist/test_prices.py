import genai_prices
import pytest
from genai_prices.data import providers

from versalist.providers.directory import PROVIDERS
from versalist.providers.prices import Price
from versalist.records import Usage

# Tokens sent, received and cached. The last two are on the edge of a usual tier, and past every tier.
CALLS = [(0, 0, 0), (1_234, 56, 0), (17_903, 1_970, 17_817), (200_000, 7, 1), (900_000, 7, 1)]


@pytest.mark.parametrize("price_list", sorted({each.price_list for each in PROVIDERS.values()} - {None}))
def test_every_listed_model_costs_what_the_library_says(price_list):
    (provider,) = (each for each in providers if each.id == price_list)
    prefix = "accounts/fireworks/models/" if price_list == "fireworks" else ""
    models = [prefix + model.id for model in provider.models if model.is_match(prefix + model.id)]
    assert models
    for model in models:
        for sent, received, cached in CALLS:
            tokens = genai_prices.Usage(input_tokens=sent, cache_read_tokens=cached, output_tokens=received)
            expected = genai_prices.calc_price(tokens, model, provider_id=price_list).total_price
            assert Price("", price_list, model).cost(Usage(sent, received, cached)) == float(expected), model
