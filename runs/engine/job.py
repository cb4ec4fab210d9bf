"""Executes one run. Calls happen on an event loop, and the database is written between them, in batches."""

import asyncio
import contextlib
import time
from collections import deque
from functools import partial
from uuid import UUID

from asgiref.sync import sync_to_async
from django.db import transaction

from catalog.challenges.versions import rubric_of
from catalog.environments import PYTHON_SANDBOX, why_unavailable
from runs.engine.alternation import Alternation
from runs.engine.db_retry import DatabaseRetry
from runs.engine.leases import Lease, LeaseLost
from runs.engine.preparation import connections_for, unfinished_tasks
from runs.engine.programs import CORES, ProgramRunner
from runs.engine.provider_slots import ProviderSlots, provider_slots
from runs.engine.shutdown import draining, giving_up
from runs.engine.trial import TrialRunner
from runs.models import Run
from runs.models.snapshot import Snapshot
from runs.recording.results import record_trials
from runs.recording.sandbox_usage import SandboxUse, add_usage
from runs.recording.spending import CAP_REACHED, add_spend, left_today
from versalist.errors import Refusal
from versalist.formats.skills.front_matter import instructions_of
from versalist.providers.caller import Caller, NotStarted
from versalist.providers.client import ChatClient
from versalist.records import TrialRecord

TICK_SECONDS = 0.25
RECHECK_SECONDS = 2


class Job:
    def __init__(self, run: Run, lease: Lease, held: contextlib.ExitStack) -> None:
        self._run, self._lease, self.run_id = run, lease, run.id
        self._retry = DatabaseRetry(run.id)
        self._snapshot = Snapshot.model_validate(run.snapshot)
        self._connections = connections_for(run, self._snapshot)
        self._checked_at = time.monotonic()
        self._tasks = deque(unfinished_tasks(run))
        self._callers: dict[str, Caller] = {}
        self._programs = self._program_runner()
        self._results: list[TrialRecord] = []
        costs_money = any(each.price and not each.price.is_free for each in self._snapshot.models.values())
        # The most that this job may spend under the daily cap. It is read again at each tick, as other jobs spend too.
        self._budget = left_today(run.workspace_id) if costs_money else None
        self._stored_spend = 0.0
        self.unfinished = len(self._tasks)
        self.stop_reason: str | None = None
        self._slots: dict[UUID, ProviderSlots] = {
            each: held.enter_context(provider_slots(each, self._demand)) for each in self._connections
        }

    @property
    def was_interrupted(self) -> bool:
        return self.unfinished > 0 and self.stop_reason is None

    def _demand(self) -> int:
        return self.unfinished if self.stop_reason is None else 0

    @property
    def _group(self) -> UUID:
        return self._run.group_id or self._run.id

    def _program_runner(self) -> ProgramRunner | None:
        seconds, run = self._snapshot.sandbox_seconds, self._run
        if seconds and (reason := why_unavailable(PYTHON_SANDBOX)):
            raise Refusal(f"This worker cannot run programs. {reason}")
        return (
            ProgramRunner(seconds, run.workspace.digest_key_bytes, run.owner_id.hex, self._group) if seconds else None
        )

    async def work(self, alternation: Alternation) -> None:
        async with contextlib.AsyncExitStack() as stack:
            stack.callback(alternation.end)
            runner = self._runner(stack)
            calls_at_once = sum(each.max_concurrency for each in self._connections.values())
            width = min(len(self._tasks), max(1, calls_at_once + (CORES if self._programs else 0)))
            workers = {asyncio.create_task(self._work_through_tasks(runner, alternation)) for _ in range(width)}
            try:
                while workers and self.stop_reason is None and not giving_up.is_set():
                    await self._tick()
                    if self.stop_reason is None:
                        ended, workers = await asyncio.wait(workers, timeout=TICK_SECONDS)
                        for worker in ended:
                            worker.result()
            finally:
                for worker in workers:
                    worker.cancel()
                await asyncio.gather(*workers, return_exceptions=True)
                await self._tick()

    def _runner(self, stack: contextlib.AsyncExitStack) -> TrialRunner:
        run = self._run
        for model_id, pinned in self._snapshot.models.items():
            client = ChatClient(self._connections[pinned.credential_id].endpoint)
            stack.push_async_callback(client.close)
            self._callers[model_id] = Caller(
                model_id,
                client,
                self._slots[pinned.credential_id].limiter,
                pinned.price,
                self._snapshot.settings.timeout_seconds,
                run.workspace.digest_key_bytes,
                run.owner_id.hex,
                group=self._group,
                may_start=self._may_start,
            )
        skill = instructions_of(run.skill_version.content) if run.skill_version else None
        rubric = rubric_of(run.challenge_version)
        return TrialRunner(run.model_id, skill, rubric, self._snapshot, self._callers, self._programs)

    async def _work_through_tasks(self, runner: TrialRunner, alternation: Alternation) -> None:
        while self._tasks and self.stop_reason is None and not draining.is_set():
            # No new calls while the database is down: a crash would lose answers that were paid for.
            while self._retry.is_waiting:
                await asyncio.sleep(TICK_SECONDS)
            await alternation.take(self)
            if not self._tasks:
                return
            task = self._tasks.popleft()
            if not self._tasks:
                alternation.end()
            try:
                trial, stop_reason = await runner.run(task)
            except NotStarted:
                if not draining.is_set():
                    self.stop_reason = self.stop_reason or CAP_REACHED
                return
            self._results.append(trial)
            self.unfinished -= 1
            self.stop_reason = self.stop_reason or stop_reason

    def _may_start(self) -> bool:
        return not draining.is_set() and (self._budget is None or self._spent < self._budget)

    @property
    def _spent(self) -> float:
        return sum(caller.spent_usd for caller in self._callers.values())

    async def _tick(self) -> None:
        results, self._results = self._results, []
        uses: list[SandboxUse] = []
        if self._programs:
            uses, self._programs.uses = self._programs.uses, uses
        await sync_to_async(self._store_and_refresh)(results, uses, self._spent)

    def _store_and_refresh(self, results: list[TrialRecord], uses: list[SandboxUse], spent: float) -> None:
        if not self._retry(partial(self._store, results, uses, spent)):
            raise LeaseLost
        self._retry(self._refresh_limits)

    def _store(self, results: list[TrialRecord], uses: list[SandboxUse], spent: float) -> bool:
        """Returns whether the job still has its lease. The spending is recorded even if it has not."""
        self._lease.renew_if_due()
        if not (results or uses or spent > self._stored_spend):
            return self._lease.holds(self.run_id)
        with transaction.atomic():
            # If no trial is new, this is a retry of a commit that succeeded, and its spending is already counted.
            is_repeat = False
            if run := self._lease.lock(self.run_id):
                if results:
                    run.claims_without_progress = 0
                is_repeat = not record_trials(run, results) and bool(results)
            if not is_repeat:
                add_usage(self._run.workspace_id, uses)
                add_spend(self._run.workspace_id, spent - self._stored_spend)
        self._stored_spend = spent
        return run is not None

    def _refresh_limits(self) -> None:
        if self._budget is not None:
            self._budget = self._stored_spend + left_today(self._run.workspace_id)
        if self.unfinished and not self._must_stop():
            for slots in self._slots.values():
                slots.refresh()

    def _must_stop(self) -> bool:
        if time.monotonic() - self._checked_at > RECHECK_SECONDS:
            self._checked_at = time.monotonic()
            try:
                connections_for(self._run, self._snapshot)
            except Refusal as refusal:
                self.stop_reason = self.stop_reason or refusal.message
        return self.stop_reason is not None
