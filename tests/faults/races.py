"""Requests that meet."""

import threading
import time
import uuid
from collections import Counter
from concurrent.futures import ThreadPoolExecutor

from tests.faults.site import echo
from versalist import limits

AT_ONCE = 20


def one_key(site):
    """For each kind of start. The background run takes the last room that there is for one."""
    account, traffic, held = site.account, site.traffic, threading.Event()
    job = {**traffic.target, "model_id": traffic.model_id}
    starts = {
        "/api/episodes": {**job, "skill_bundle_id": traffic.skill["id"]},
        "/api/v1/corpus/sweeps": {"targets": [traffic.target], "model_ids": [traffic.model_id]},
        "/api/v1/environments/runs": job,
    }

    def send(path, key, together):
        together.wait()
        return account.api.post(path, json=starts[path], headers={"Idempotency-Key": key})

    site.model.answer = lambda call: held.wait(60) and call.user
    with site.fault() as figures, ThreadPoolExecutor(AT_ONCE) as threads:
        try:
            for _ in range(limits.BACKGROUND_RUNS - 1):
                account.post("/api/v1/environments/runs", job)
            for path in starts:
                before = site.deployment.value("SELECT count(*) FROM runs_run")
                arguments = (path, str(uuid.uuid4()), threading.Barrier(AT_ONCE))
                replies = [each.result() for each in [threads.submit(send, *arguments) for _ in range(AT_ONCE)]]
                answers = Counter((reply.status_code, reply.json().get("id")) for reply in replies)
                assert [status for status, _ in answers] == [202], (path, answers)
                assert site.deployment.value("SELECT count(*) FROM runs_run") == before + 1, path
        finally:
            held.set()
            site.model.answer = echo
    return {"starts": AT_ONCE * len(starts), **figures}


def cancel_at_the_last_step(site, chance, times):
    """The cancel moves earlier when it loses and later when it wins, so that it keeps meeting the run's end."""
    answering, endings, lead = threading.Event(), Counter(), -0.02

    def answer(call):
        if call.user == "last":
            answering.set()
            time.sleep(0.05)
        return call.user

    site.model.answer = answer
    try:
        with site.fault() as figures:
            for _ in range(times):
                answering.clear()
                run_id = site.start_run([{"input": text, "expected": text} for text in ("first", "last")])
                site.ledger.excused.add(run_id)
                assert answering.wait(30)
                time.sleep(max(0, 0.05 + lead + chance.uniform(-0.015, 0.015)))
                status = site.account.api.post(f"/api/episodes/{run_id}/cancel").status_code
                ending = site.invariants.check()[run_id].row["status"]
                assert (status, ending) in ((200, "cancelled"), (409, "completed")), (status, ending)
                endings[ending] += 1
                lead += 0.005 if status == 200 else -0.005
    finally:
        site.model.answer = echo
    return {**endings, **figures}
