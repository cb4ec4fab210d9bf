"""Inspect AI logs with given scores."""

from tests.support.imports import saved

CRASH = object()


def scored_log(folder, name, *, task="summaries", **scores):
    """Each keyword is a scorer, with a value for each sample. The first is the headline's."""
    samples = []
    for number, values in enumerate(zip(*scores.values(), strict=True), 1):
        sample = {"id": number, "input": f"Question {number}", "output": {"completion": f"Answer {number}"}}
        sample["model_usage"] = {"m": {"input_tokens": 7, "output_tokens": 3}}
        if values[0] is CRASH:
            sample |= {"error": {"message": "Boom"}, "events": [{"event": "span_begin", "id": "s", "type": "solver"}]}
        else:
            sample["scores"] = {scorer: {"value": value} for scorer, value in zip(scores, values, strict=True)}
        samples.append(sample)
    log = {"status": "success", "eval": {"task": task, "model": "m", "task_id": name}, "samples": samples}
    return saved(folder, log, f"{name}.json")


def rising_rate(folder, name="hallucination_rate"):
    """From 10% to 60%, over 20 cases."""
    return [
        scored_log(folder, file, **{name: [1] * count + [0] * (20 - count)})
        for file, count in (("before", 2), ("after", 12))
    ]
