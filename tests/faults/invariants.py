"""What must hold after every fault. It is read from the tables, so that no summary vouches for itself."""

import json
import uuid
from collections import Counter, defaultdict
from dataclasses import dataclass, field

from tests.support.server import wait_for

ACTIVE = ("pending", "running")
COUNT_ACTIVE = "SELECT count(*) FROM runs_run WHERE status IN ('pending', 'running')"
_RUN_COLUMNS = (
    "status origin is_paired trial_count step_count scored_step_count total_score void_trial_count"
    " outcome_codes tally trace_totals"
)


def _id(stored):
    return str(uuid.UUID(str(stored)))


def _json(stored):
    return json.loads(stored) if isinstance(stored, str) else stored


@dataclass
class StoredRun:
    id: str
    row: dict
    # Position, private, status, mark, score, failure class and the count of trials, in order.
    steps: list = field(default_factory=list)
    # Position, number, score and output.
    trials: list = field(default_factory=list)
    # Type, span id, position, trial and whether it went well.
    events: list = field(default_factory=list)
    failures: list = field(default_factory=list)
    inputs: list = field(default_factory=list)

    @property
    def has_ended(self):
        return self.row["status"] not in ACTIVE


def _runs(rows):
    names = _RUN_COLUMNS.split()
    found = rows(f"SELECT id, {', '.join(names)} FROM runs_run")
    runs = {run_id: StoredRun(_id(run_id), dict(zip(names, row, strict=True))) for run_id, *row in found}
    for part, query in {
        "steps": "position, private, status, outcome_code, score, failure_class, passed + failed + voided "
        "FROM runs_step",
        "trials": "position, number, score, output FROM runs_trial",
        "events": "type, span_id, position, trial, ok FROM runs_traceevent",
        "failures": "failure_class, step_count FROM corpus_failure",
        "inputs": "s.position, input FROM runs_step s JOIN catalog_case c ON c.id = s.case_id",
    }.items():
        for run_id, *row in rows(f"SELECT run_id, {query} ORDER BY 2, 3"):
            assert run_id in runs, f"{part} are left of a run that is gone"
            getattr(runs[run_id], part).append(tuple(row))
    return {run.id: run for run in runs.values()}


class Invariants:
    def __init__(self, deployment, traffic):
        self._deployment, self._traffic = deployment, traffic
        self._ended, self._recorded = {}, set()

    def check(self):
        """Holds at any moment, with work under way."""
        ledger = self._traffic.ledger.copy()
        with self._deployment.snapshot() as rows:
            runs = _runs(rows)
            _nothing_acknowledged_is_lost(ledger, runs, rows)
            _nothing_is_half_stored(rows)
            _each_comparison_has_one_decision(rows)
        for run in runs.values():
            _nothing_is_stored_twice(run)
            _summary_agrees_with_steps(run)
            _hosted_run_has_the_models_answers(run, ledger)
            if run.has_ended:
                results = (run.row["status"], run.steps, run.trials)
                assert self._ended.setdefault(run.id, results) == results, f"{run.id} changed after it had ended"
        assert "Traceback" not in (logs := self._deployment.logs), logs[-4_000:]
        return runs

    def settle(self, seconds=90):
        """Once nobody sends anything, every run ends, and has its execution record."""
        wait_for(lambda: not self._deployment.value(COUNT_ACTIVE), seconds, 0.1)
        for run_id in self.check().keys() - self._recorded:
            records = self._traffic.account.get("/api/v1/corpus/rollouts", episode_id=run_id)["items"]
            assert [record["episode_id"] for record in records] == [run_id], f"{run_id} has {len(records)} records"
            self._recorded.add(run_id)


def _nothing_acknowledged_is_lost(ledger, runs, rows):
    cases = "SELECT challenge_id, count(*) FROM catalog_case JOIN catalog_challengeversion v ON v.id = version_id"
    jobs = "SELECT sweep_id, count(*) FROM corpus_sweepjob"
    stored = {
        "challenges": {(_id(each), count) for each, count in rows(f"{cases} GROUP BY 1")},
        "sweeps": {(_id(each), count) for each, count in rows(f"{jobs} GROUP BY 1")},
        "comparisons": {_id(each) for (each,) in rows("SELECT id FROM governance_comparison")},
        "runs": runs.keys(),
        "completed": {run.id for run in runs.values() if run.has_ended},
        "imports": {(run.id, len(run.trials)) for run in runs.values() if run.row["status"] == "completed"},
        "steps": {(run.id, position, output) for run in runs.values() for position, _, _, output in run.trials},
        "spans": {(run.id, event[1]) for run in runs.values() for event in run.events},
    }
    for kind, found in stored.items():
        promised = getattr(ledger, kind)
        lost = set(promised.items() if isinstance(promised, dict) else promised) - found
        assert not lost, f"Acknowledged {kind} are missing: {sorted(lost)[:3]}"


def _nothing_is_half_stored(rows):
    for what, query in {
        "A challenge lacks cases": """catalog_challengeversion v WHERE extends_id IS NULL
            AND case_count != (SELECT count(*) FROM catalog_case WHERE version_id = v.id)""",
        "A challenge has no version": """catalog_challenge
            WHERE id NOT IN (SELECT challenge_id FROM catalog_challengeversion)""",
        "A sweep has no runs": "corpus_sweep WHERE id NOT IN (SELECT sweep_id FROM corpus_sweepjob)",
        "An import ended in part": "runs_run WHERE origin = 'import' AND status NOT IN ('running', 'completed')",
        "A run is active with no lease": "runs_run WHERE status IN ('pending', 'running') AND lease_expires_at IS NULL",
    }.items():
        assert not rows(f"SELECT 1 FROM {query}"), what


def _each_comparison_has_one_decision(rows):
    for status, *sides, decisions in rows("""
        SELECT c.status, a.status, b.status, (SELECT count(*) FROM governance_decision WHERE comparison_id = c.id)
        FROM governance_comparison c
        LEFT JOIN runs_run a ON a.id = baseline_id LEFT JOIN runs_run b ON b.id = candidate_id
    """):
        expected = ("running", 0) if set(sides) & set(ACTIVE) else ("finished", 1)
        assert None not in sides and (status, decisions) == expected, f"A comparison is {status}, and its runs {sides}"
    noted = rows("SELECT count(*) FROM accounts_auditevent WHERE action = 'decision.recorded'")
    assert noted == rows("SELECT count(*) FROM governance_decision"), "The audit log disagrees on decisions"


def _nothing_is_stored_twice(run):
    assert [step[0] for step in run.steps] == list(range(run.row["step_count"])), f"{run.id} has the wrong steps"
    for what, keys in {
        "trial": [trial[:2] for trial in run.trials],
        "span": [event[1] for event in run.events],
        "trial's trace": [event[2:] for event in run.events if event[0] == "agent_turn" and event[4]],
        "failure": [failure[0] for failure in run.failures],
    }.items():
        assert len(keys) == len(set(keys)), f"{run.id} has a {what} twice"


def _summary_agrees_with_steps(run):
    scores_at, tally, totals = defaultdict(list), _json(run.row["tally"]), _json(run.row["trace_totals"])
    for position, _, score, _ in run.trials:
        scores_at[position].append(score)
    marks, classes, scores, voids = Counter(), Counter(), [], 0
    for position, private, status, mark, score, failure_class, trial_count in run.steps:
        tried = scores_at[position]
        if run.row["is_paired"] and not run.has_ended:
            # Its steps catch up with its later rounds only now and then.
            tried = tried[:trial_count]
        else:
            assert (status in ("completed", "failed")) == (len(tried) == run.row["trial_count"]), (run.id, position)
        scored = [each for each in tried if each is not None]
        assert status != "pending" or not run.has_ended, f"{run.id} has ended, and step {position} is pending"
        if status in ("completed", "failed"):
            assert (score, trial_count) == (sum(scored) / len(scored) if scored else None, len(tried)), run.id
            marks[mark] += 1
            classes.update([failure_class] if failure_class and not private else [])
            scores += [score] if scored else []
            voids += len(tried) - len(scored)
    summary = [run.row[name] for name in ("scored_step_count", "total_score", "void_trial_count", "outcome_codes")]
    summary += [sum((Counter(tally[part]["marks"]) for part in ("public", "private") if tally), Counter())]
    summary += [totals.get("stored", 0), totals.get("dropped", 0), {name: n for name, n in run.failures if n}]
    counted = [len(scores), sum(scores) if scores else None, voids, "".join(s[3] for s in run.steps if not s[1])]
    counted += [marks, len(run.events), 0, classes if run.has_ended else {}]
    assert summary == counted, f"The summary of {run.id} is {summary}, and its rows give {counted}"


def _hosted_run_has_the_models_answers(run, ledger):
    if run.row["origin"] != "platform":
        return
    assert run.row["status"] in (*ACTIVE, "completed") or run.id in ledger.excused, f"{run.id} is {run.row['status']}"
    assert not run.row["void_trial_count"] or run.id in ledger.excused, f"{run.id} has void trials"
    for position, _, score, output in run.trials:
        is_withheld = score is None or run.steps[position][1]
        assert output == (None if is_withheld else run.inputs[position][1]), f"{run.id} has another case's answer"
