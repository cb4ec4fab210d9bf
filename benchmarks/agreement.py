"""The `answer` scorer beside people's verdicts."""

from tests.support.agreement import HALVES, MODELS, agreement, judged_questions


def main():
    rows = judged_questions()
    for name, half in HALVES.items():
        for model in MODELS:
            agreed, wrongly_passed = agreement(rows[half], model)
            print(f"{name}, {len(rows[half]):,} by {model}: {agreed:.1f}% agree, {wrongly_passed:.1f}% wrongly passed")
