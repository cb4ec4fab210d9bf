"""A server to break, with its provider, its users and its invariants."""

import time
from contextlib import contextmanager

from tests.faults.invariants import Invariants
from tests.faults.traffic import Traffic
from tests.support.cases import make_cases
from tests.support.deployment import Deployment
from tests.support.model_server import ModelServer
from tests.support.server import wait_for

DEFAULT_LEASE_SECONDS = 20
_HOSTED_TRIALS = "SELECT count(*) FROM runs_trial JOIN runs_run r ON r.id = run_id WHERE origin = 'platform'"


def echo(call):
    time.sleep(0.15)
    return call.user


class Site:
    def __init__(self, deployment, model, lease):
        self.deployment, self.model, self.lease = deployment, model, lease
        self.server = deployment.server().start()
        self.account = self.server.account("operator", "--site-admin", "--company", "Faults")
        self.traffic = Traffic(self.account, model, idle_seconds=4 * lease)
        self.ledger, self.invariants = self.traffic.ledger, Invariants(deployment, self.traffic)

    def start_run(self, cases, **fields):
        challenge = self.account.challenge(make_cases(cases) if isinstance(cases, int) else cases)
        run_id = self.account.start(challenge, **{"model_id": self.traffic.model_id, **fields})
        self.ledger.runs.add(run_id)
        return run_id

    def scored(self, run_id):
        return self.account.summary(run_id)["scored_step_count"]

    def wait_for_progress(self, run_id=None, seconds=60):
        """Until a worker stores one more trial, of this run or of any."""
        query = _HOSTED_TRIALS + (f" AND r.id = '{run_id.replace('-', '')}'" if run_id else "")
        before = self.deployment.value(query)
        wait_for(lambda: self.deployment.value(query) > before, seconds, 0.1)

    @contextmanager
    def fault(self):
        """Afterwards everything must settle. Gives a dictionary for the fault's figures."""
        self.traffic.refusals.clear()
        calls, trials, figures = len(self.model.calls), self.deployment.value(_HOSTED_TRIALS), {}
        yield figures
        self.invariants.settle(60 + 6 * self.lease)
        figures["trials"] = self.deployment.value(_HOSTED_TRIALS) - trials
        figures["extra_calls"] = len(self.model.calls) - calls - figures["trials"]


@contextmanager
def open_site(lease=DEFAULT_LEASE_SECONDS, disk_megabytes=None, pooled=False):
    model = ModelServer()
    model.answer = echo
    settings = {} if lease == DEFAULT_LEASE_SECONDS else {"VERSALIST_LEASE_SECONDS": str(lease)}
    with Deployment(disk_megabytes, pooled=pooled, **settings) as deployment:
        deployment.callback(model.stop)
        try:
            yield Site(deployment, model, lease)
        except Exception as error:
            error.add_note(f"The logs end with:\n{deployment.logs[-3_000:]}")
            raise
