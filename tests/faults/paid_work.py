"""Faults that strike after an answer was paid for, and before it was scored."""

import json
import shlex
import subprocess
import sys
import time
from collections import Counter

from tests.faults.site import echo
from tests.support.cases import echo_cases
from tests.support.cli import clean_environment
from tests.support.server import wait_for

CALLS_AT_ONCE = 8


def no_answer_was_bought_twice(asked, *, kept, in_flight):
    """`kept` had been written when the fault struck. Of the others, only calls in flight may be repeated."""
    again = Counter(asked) - Counter(set(asked))
    assert not again.keys() & kept, f"Kept answers were bought again: {sorted(again.keys() & kept)}"
    assert again.total() <= in_flight, f"{again.total()} answers were bought twice, with {in_flight} in flight"
    return again.total()


def outage_during_an_own_run(site, cases):
    """The server is killed, and stays away until the agent has answered every case."""
    home, slug = site.server.home, site.account.challenge(echo_cases(cases))["slug"]
    log = home / f"{slug}.log"
    agent = f'text=$(cat); sleep 0.2; echo "$text" | tee -a {shlex.quote(str(log))}'
    command = [sys.executable, "-m", "versalist", "challenge", "run", slug, "--command", agent, "--json"]
    environment = clean_environment(home, VERSALIST_API_KEY=site.account.key, VERSALIST_BASE_URL=site.server.url)
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
    with site.fault(), subprocess.Popen(command, env=environment, text=True, **pipes) as runner:
        try:
            run_id = runner.stderr.readline().strip().rpartition("/")[2]
            wait_for(lambda: site.scored(run_id))
            site.server.kill()
            unanswered = cases - len(log.read_text().splitlines())
            wait_for(lambda: len(log.read_text().splitlines()) >= cases)
            site.server.start()
            printed, said = runner.communicate(timeout=60)
        finally:
            runner.kill()
    assert unanswered, "The run was too short to be interrupted"
    assert (runner.returncode, json.loads(printed)["score_percentage"]) == (0, 100), said
    repeated = no_answer_was_bought_twice(log.read_text().splitlines(), kept=set(), in_flight=0)
    return {"answered_meanwhile": unanswered, "bought_twice": repeated}


def kill_between_answer_and_verdict(site, victim, cases):
    asked = []

    def answer(call):
        if not call.system:
            asked.append(call.user)
            return call.user
        time.sleep(0.6)
        return json.dumps({"reasoning": "It is right.", "score": 1})

    def kept():
        with site.deployment.snapshot() as rows:
            where = f"WHERE run_id = '{run_id.replace('-', '')}'"
            held, stored = (
                set(rows(f"SELECT position FROM runs_{table} {where}")) for table in ("heldanswer", "trial")
            )
        return [{f"text {position + 1}" for (position,) in each} for each in (held - stored, stored)]

    judged = {"id": "judged", "scorer": {"kind": "judge", "model_id": site.traffic.model_id, "criteria": "Right?"}}
    site.model.answer = answer
    try:
        with site.fault():
            challenge = site.account.challenge(echo_cases(cases), dimensions=[judged])
            run_id = site.account.start(challenge, model_id=site.traffic.model_id)
            site.ledger.runs.add(run_id)
            wait_for(lambda: kept()[0])
            (site.server if victim == "server" else site.server.job_worker).kill()
            unscored, scored = kept()
            if victim == "server":
                site.server.start()
    finally:
        site.model.answer = echo
    assert unscored, "No answer awaited its verdict"
    assert site.account.summary(run_id)["score_percentage"] == 100
    repeated = no_answer_was_bought_twice(asked, kept=unscored | scored, in_flight=CALLS_AT_ONCE)
    return {"killed": victim, "awaited_a_verdict": len(unscored), "bought_twice": repeated}
