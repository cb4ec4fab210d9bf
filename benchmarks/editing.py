"""What an edit of one case costs in a large suite, and how long scoring a large run again takes."""

import random
import statistics
from functools import partial

from benchmarks.harness import database_name, endpoint, fetch_ms, product, report, seconds
from tests.support.sql import sql

CASES, EDITS = 10_000, 10


def stored_bytes(server):
    if database_name() == "sqlite":
        return sql(server, "SELECT page_count * page_size FROM pragma_page_count, pragma_page_size")[0][0]
    return sql(server, "SELECT pg_database_size(current_database())")[0][0]


def edits(account):
    chance, server = random.Random(0), account.server
    cases = [{"input": chance.randbytes(500).hex(), "expected": f"answer {number}"} for number in range(CASES)]
    empty = stored_bytes(server)
    first = seconds(partial(account.challenge, cases, "large"))
    before, times = stored_bytes(server), []
    for number in range(EDITS):
        at = chance.randrange(CASES)
        # Every other edit inserts a row, and the rest change one.
        cases[at : at + number % 2] = [{"input": chance.randbytes(500).hex(), "expected": "edited"}]
        times.append(seconds(partial(account.challenge, cases, "large")))
    added = (stored_bytes(server) - before) / EDITS
    report("suite_of_10000_cases", mib=(before - empty) / 2**20, push_seconds=first)
    report("one_case_edit", bytes=added, percent=100 * added / (before - empty), seconds=statistics.median(times))


def scoring_again(account, url):
    labels = ["billing", "bug", "spam", "other"]
    cases = [{"input": f"Ticket {n} is about {labels[n % 3]}.", "expected": labels[n % 4]} for n in range(CASES)]
    run_id = account.start(account.challenge(cases), model_id=account.provider(url))
    account.finished(run_id, 600, steps_limit=0)
    report("run_page_with_a_suggested_scorer", ms=fetch_ms(account.session, f"/runs/{run_id}"))
    report("rescore_10000_cases", seconds=seconds(partial(account.cli, "rescore", run_id, "--scorer", "choice")))
    again = account.get("/api/episodes")["items"][0]
    assert (again["id"] != run_id, again["status"]) == (True, "completed")
    report("run_page_with_a_confusion_table", ms=fetch_ms(account.session, f"/runs/{again['id']}"))


def main():
    with product() as account, endpoint(0) as url:
        edits(account)
        scoring_again(account, url)
