"""Stores another tool's run. It arrives in batches, and is removed again unless it arrives whole."""

import re
from collections.abc import Iterator
from datetime import datetime, timedelta
from itertools import islice
from typing import Any

from django.conf import settings
from django.db import IntegrityError, transaction
from django.utils import timezone

from accounts.actors import Actor, Permission
from accounts.audit import audit
from catalog.access import POLICY_BLOCKED
from catalog.challenges.imported import imported_version
from common.web.template_tags import duration
from runs.deletion import remove_run
from runs.models import Origin, Run, RunStatus, Scope
from runs.recording.results import finish_run, lock_run, open_run, record_trials
from versalist import limits
from versalist.challenges import CaseSpec
from versalist.errors import Conflict, Invalid, Refusal
from versalist.formats.importers.upload_format import Header, trial_from
from versalist.providers.prices import priced
from versalist.records import NO_USAGE, TrialRecord
from versalist.trajectories import make_storable, masked
from versalist.utils.hashing import content_hash, keyed_digest
from versalist.utils.json_text import parse_json
from versalist.utils.text import as_text, quoted, shorten
from versalist.utils.validation import validate, within_text_limit

# A batch holds the database's write lock, so it is kept short.
_BATCH_TRIALS, _BATCH_BYTES = 2_000, 8 * limits.MB
_HASH_ENDING = re.compile(r"(?<=#)[0-9a-f]{8,16}(?=\W*\d*\W*$)")
# An import that sends nothing for this many leases is taken to have broken off.
_IDLE_LEASES = 6


class _Lines:
    def __init__(self, lines: Iterator[bytes]) -> None:
        self._lines, self.number, self.size = lines, 0, 0

    def __iter__(self) -> Iterator[Any]:
        for line in self._lines:
            self.number, self.size = self.number + 1, self.size + len(line)
            yield parse_json(line)


def import_run(actor: Actor, lines: Iterator[bytes]) -> tuple[Run, bool]:
    """Returns the run, and whether it is new."""
    actor.require(Permission.RUN, code=POLICY_BLOCKED)
    source = _Lines(lines)
    try:
        return _import(actor, source)
    except Invalid as problem:
        raise Invalid(f"Record {source.number} of the import: {problem.message}") from None


def _import(actor: Actor, source: _Lines) -> tuple[Run, bool]:
    header = validate(Header, next(iter(source), None))
    # The identity is a hash of the run, then `detail` in eight digits. One range then finds an earlier import of the
    # same run with at least as much detail.
    same_run = content_hash([header.tool, header.identity])[:56]
    identity = f"{same_run}{header.detail:08}"
    earlier = Run.objects.filter(
        owner=actor.user, workspace=actor.workspace, import_identity__range=(identity, same_run + "9" * 8)
    )
    if known := earlier.first():
        return _already_imported(known), False
    try:
        run = _open(actor, header, identity, _cases(source, header, actor.workspace.digest_key_bytes))
    except IntegrityError:
        return _already_imported(earlier.get(import_identity=identity)), False
    try:
        for batch in _batches(source, header):
            with transaction.atomic():
                run = _still_importing(run)
                record_trials(run, batch)
        return _finish(run, header), True
    except BaseException:
        remove_run(run)
        raise


def _already_imported(run: Run) -> Run:
    if run.is_active:
        wait = duration(1000 * _IDLE_LEASES * settings.LEASE_SECONDS)
        raise Conflict(f"This run is being imported just now, or that import broke off. Try again in {wait}.")
    return run


def _cases(source: _Lines, header: Header, digest_key: bytes) -> list[CaseSpec]:
    cases: dict[str | None, CaseSpec] = {}
    for data in islice(source, header.case_count):
        case = validate(CaseSpec, data)
        # A key may end in a hash of its input. Teammates see keys, so the hash must not confirm a guess.
        case.key = case.key and _HASH_ENDING.sub(
            lambda found: keyed_digest(digest_key, found[0])[: len(found[0])], case.key
        )
        if case.private or case.key is None or case.key in cases:
            raise Invalid(f"The case {quoted(case.key or '')} is private, has no key, or is repeated.")
        text = masked(within_text_limit(case.input, "An input"))
        expected = case.expected and masked(within_text_limit(as_text(case.expected), "An expected value"))
        cases[case.key] = CaseSpec(key=case.key, input=text, expected=expected, tags=case.tags)
    if len(cases) < header.case_count:
        raise Invalid("It ends before all its cases.")
    return list(cases.values())


@transaction.atomic
def _open(actor: Actor, header: Header, identity: str, cases: list[CaseSpec]) -> Run:
    dimensions = [dimension.model_dump() for dimension in header.dimensions]
    if len({dimension["id"] for dimension in dimensions}) < len(dimensions):
        raise Invalid("Two dimensions have the same id.")
    version = imported_version(
        actor,
        tool=header.tool,
        task=masked(header.task)[:200],
        dimensions=dimensions,
        private=header.visibility == "private",
        max_score=header.max_score,
        cases=cases,
        # Test runners give every project's report the same name.
        name_is_ambiguous=header.tool == "junit",
    )
    now = timezone.now()
    run = Run(
        created_at=min(header.started_at or now, now),
        workspace=actor.workspace,
        owner=actor.user,
        challenge_id=version.challenge_id,
        challenge_version=version,
        model_id=masked(header.model_id)[:300],
        label=shorten(masked(header.label), 200),
        trial_count=header.trials_per_case,
        visibility=header.visibility,
        origin=Origin.IMPORT,
        scope=Scope.PUBLIC_ONLY,
        status=RunStatus.RUNNING,
        import_identity=identity,
        awaits_results=True,
        snapshot={
            "tool": header.tool,
            "headline": header.headline and shorten(masked(header.headline.words), 300),
            "headline_percentage": header.headline and header.headline.percentage,
            "lowest_score": header.lowest_score,
            "skipped_count": header.skipped_count,
            "notes": [shorten(masked(note), 500) for note in header.notes[:20]],
        },
        lease_expires_at=_idle_deadline(),
    )
    open_run(run)
    audit("run.imported", run.id, by=actor.user, workspace_id=run.workspace_id, tool=header.tool)
    return run


def _batches(source: _Lines, header: Header) -> Iterator[list[TrialRecord]]:
    batch: list[TrialRecord] = []
    count, batch_began = 0, source.size
    for count, data in enumerate(source, 1):  # noqa: B007
        trial = trial_from(data, header)
        make_storable(trial)
        trial.output = trial.output and masked(trial.output)
        trial.usage = priced(trial.usage, header.model_id)
        for event in trial.events:
            event.usage = NO_USAGE if event.usage == NO_USAGE else priced(event.usage, event.model)
        batch.append(trial)
        if len(batch) == _BATCH_TRIALS or source.size - batch_began > _BATCH_BYTES:
            yield batch
            batch, batch_began = [], source.size
    if count != header.trial_count:
        raise Invalid(f"It has {count:,} trials, and its header says {header.trial_count:,}.")
    yield batch


def _idle_deadline() -> datetime:
    return timezone.now() + timedelta(seconds=_IDLE_LEASES * settings.LEASE_SECONDS)


def _still_importing(run: Run) -> Run:
    locked = lock_run(run.id)
    if locked is None or not locked.awaits_results:
        raise Refusal("The import was cancelled.", code="EPISODE_NOT_RUNNING", status=409)
    locked.lease_expires_at = _idle_deadline()
    return locked


@transaction.atomic
def _finish(run: Run, header: Header) -> Run:
    run = _still_importing(run)
    if header.started_at and header.finished_at:
        run.started_at, run.finished_at = header.started_at, header.finished_at
    error = masked(header.error or "The tool reports that the run failed.") if header.ending == "failed" else None
    finish_run(run, cancelled=header.ending == "cancelled", error=error)
    return run
