"""Sends results in batches as trials finish. A batch is idempotent, so it is retried after a server error."""

import threading
import time
from collections import deque
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor, wait
from typing import Any

from versalist import limits
from versalist.client.remote.client import Client
from versalist.client.runner.agents import Agent, Step, Task
from versalist.errors import Refusal

IDLE_SECONDS = 120
_HEARTBEAT_SECONDS = 10
_SEND_SECONDS = 0.3
_BATCH_CHARACTERS = 4 * limits.MB
_RETRY_DELAYS = (0.5, 1, 2, 4, 8, 15, 30)


def post_with_retries(client: Client, path: str, body: Any, stop: threading.Event) -> Any:
    for pause in _RETRY_DELAYS:
        try:
            return client.post(path, body)
        except Refusal as refusal:
            if refusal.status < 500 or stop.wait(pause):
                raise
    return client.post(path, body)


def run_agent(
    client: Client, run: dict[str, Any], agent: Agent, stop: threading.Event, on_progress: Callable[[int, int], None]
) -> str | None:
    """Returns why the agent gave up, if it did."""
    trials = range(1, run["trials"] + 1)
    tasks = [
        Task(case["gold_item_id"], case["key"], case["input"], n, case.get("messages", ()))
        for case in run["cases"]
        for n in trials
    ]
    path, finished = f"/api/v1/runs/{run['id']}/steps", deque[Step]()
    sent, last_sent = 0, time.monotonic()
    with ThreadPoolExecutor(1) as thread:
        answering = thread.submit(agent.answer_all, tasks, finished.append, stop)
        try:
            while not answering.done() or finished:
                wait([answering], _SEND_SECONDS)
                while finished or time.monotonic() - last_sent > _HEARTBEAT_SECONDS:
                    batch = _next_batch(finished)
                    post_with_retries(client, path, {"steps": batch}, stop)
                    sent, last_sent = sent + len(batch), time.monotonic()
                on_progress(sent, len(tasks))
        except BaseException:
            stop.set()
            raise
    return answering.result()


def _next_batch(finished: deque[Step]) -> list[Step]:
    batch: list[Step] = []
    size = 0
    while finished and len(batch) < limits.STEPS_AT_ONCE and size < _BATCH_CHARACTERS:
        batch.append(finished.popleft())
        size += len(batch[-1].get("agent_output") or "") + len(batch[-1].get("error") or "")
    return batch
