"""Seeded cases, in any number."""

import random

WORDS = "order refund card late parcel account invoice error please help today again twice never sent".split()  # noqa: SIM905


def make_cases(count, seed=0):
    """A model that repeats its input passes four in five."""
    chance = random.Random(seed)
    texts = [f"{number} " + " ".join(chance.choices(WORDS, k=30)) for number in range(count)]
    return [
        {"input": text, "expected": text if chance.random() < 0.8 else "other", "tags": [chance.choice(WORDS)]}
        for text in texts
    ]


def echo_cases(count, **fields):
    """Cases that a model passes by repeating its input."""
    return [{"key": f"k{n}", "input": f"text {n}", "expected": f"text {n}", **fields} for n in range(1, count + 1)]
