"""BFCL's 600 cases as hosted challenges, in both wire formats: accepted calls must pass, and each mistake must fail."""

import sys

from benchmarks.harness import product, report
from tests.support.bfcl import attempts, questions
from tests.support.model_server import ModelServer

FORMATS = {"openai": "custom", "anthropic": "anthropic"}


def main():
    faults = 0
    with product() as account, ModelServer() as model:
        models = {
            name: account.provider(model.url, name, provider=each, api_key="sk-test") for name, each in FORMATS.items()
        }
        for each in attempts(questions()):
            challenge, model.answer = account.challenge(**each.challenge), each.agent()
            for name, model_id in models.items():
                misjudged = each.misjudged(account.finished(account.start(challenge, model_id=model_id), 600))
                report("bfcl", format=name, calls=each.name, cases=len(each.calls), misjudged=misjudged)
                faults += len(misjudged)
                model.calls.clear()
    if faults:
        sys.exit(f"{faults} cases were misjudged.")
