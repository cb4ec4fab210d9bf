"""A seeded part of `benchmarks/bfcl.py`."""

import random

import pytest

from tests.support.agents import FORMATS, serve
from tests.support.bfcl import attempts, questions

# Nested objects, and accepted values that the tool's own schema refuses.
UNUSUAL = {"simple_python_17", "simple_python_96", "simple_python_307", "parallel_152"}


@pytest.mark.once
@pytest.mark.parametrize("provider", FORMATS)
def test_accepted_calls_pass_and_each_mistake_fails(owner, model, provider):
    serve(owner, model, provider)
    every = questions()
    asked = [each for each in every if each.case["key"] in UNUSUAL] + random.Random(provider).sample(every, 4)
    for each in attempts(asked):
        model.answer = each.agent()
        run = owner.run(owner.challenge(**each.challenge), model_id="local/agent")
        assert each.misjudged(run) == [], each.name
