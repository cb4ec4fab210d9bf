"""Writes a large Inspect AI log: python -m tests.support.inspect_log PATH MEGABYTES."""

import json
import random
import sys
import zipfile
from pathlib import Path

_MOMENT = "2026-01-01T00:00:00+00:00"
_HEADER = {
    "version": 2,
    "status": "success",
    "eval": {"task": "large", "task_id": "large", "run_id": "large", "created": _MOMENT, "model": "local/small"},
    "stats": {"started_at": _MOMENT, "completed_at": _MOMENT},
}
_TURNS = 4


def write_log(path, megabytes):
    """A zipped log where the name ends in .eval, else JSON. The size is that of the JSON. Returns the case count."""
    path, samples = Path(path), _samples(megabytes * 1024 * 1024)
    count = 0
    if path.suffix == ".eval":
        with zipfile.ZipFile(path, "w", zipfile.ZIP_DEFLATED, compresslevel=1) as log:
            for count, sample in enumerate(samples, 1):
                log.writestr(f"samples/{count}_epoch_1.json", sample)
            log.writestr("header.json", json.dumps(_HEADER))
    else:
        with path.open("w", encoding="utf-8") as log:
            log.write(json.dumps(_HEADER).removesuffix("}") + ', "samples": [')
            for count, sample in enumerate(samples, 1):
                log.write("," * (count > 1) + sample)
            log.write("]}")
    return count


def _samples(size):
    chance, number = random.Random(1), 0
    words = [f"{chance.getrandbits(24):x}" for _ in range(5_000)]
    while size > 0:
        number += 1
        sample = json.dumps(_sample(number, lambda length: " ".join(chance.choices(words, k=length))))
        size -= len(sample)
        yield sample


def _sample(number, prose):
    """An agent at a shell. As in a real log, each model event repeats the conversation so far."""
    messages, events = [{"role": "user", "content": prose(60)}], []
    for turn in range(_TURNS):
        call = {"id": f"call-{turn}", "function": "bash", "arguments": {"cmd": f"cat {prose(1)}"}}
        answer, result = {"role": "assistant", "content": prose(60), "tool_calls": [call]}, prose(100)
        output = {"choices": [{"message": answer}], "usage": {"input_tokens": 900, "output_tokens": 100}}
        times = {"timestamp": _MOMENT, "completed": _MOMENT}
        events.append({"event": "model", "model": "local/small", "input": list(messages), "output": output, **times})
        events.append({"event": "tool", "result": result, **call, **times})
        messages += [answer, {"role": "tool", "tool_call_id": call["id"], "content": result}]
    return {
        "id": number,
        "epoch": 1,
        "input": messages[0]["content"],
        "target": prose(1),
        "messages": messages,
        "output": output,
        "scores": {"match": {"value": "C" if number % 4 else "I"}},
        "events": events,
    }


if __name__ == "__main__":
    print(f"{write_log(sys.argv[1], float(sys.argv[2])):,} cases")
