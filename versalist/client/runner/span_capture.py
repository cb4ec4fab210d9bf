"""Notes which trial starts each OpenTelemetry span in this process.

It watches the SDK's tracers, and adds no provider or processor. So it sees the spans of every provider, and those that
a sampler drops, and the user's exporters get just what they would have got.
"""

import contextlib
import functools
import sys
import threading
from contextvars import ContextVar
from typing import Any

from versalist import limits


class TrialSpans:
    def __init__(self) -> None:
        self.spans: list[Any] = []
        # Those that began during the trial, and could be any running trial's.
        self.strays: list[Any] = []
        # False if a span may have been missed.
        self.is_whole = _is_watching


_current = ContextVar[TrialSpans | None]("versalist_trial", default=None)
_open: dict[TrialSpans, None] = {}
_by_span_id: dict[int, TrialSpans] = {}
_lock = threading.RLock()
_is_watching = False
_has_tried = False
# A call that was left behind may still be starting spans.
_has_abandoned = False


def begin_trial() -> TrialSpans:
    """For the context that the agent is about to be called in."""
    if not _has_tried and "opentelemetry.trace" in sys.modules:
        watch()
    _current.set(trial := TrialSpans())
    _open[trial] = None
    return trial


def end_trial(trial: TrialSpans, *, is_abandoned: bool = False) -> None:
    global _has_abandoned
    with _lock:
        _open.pop(trial, None)
        _has_abandoned |= is_abandoned
        for span in trial.spans:
            _by_span_id.pop(span.context.span_id, None)


def watch() -> None:
    """Does nothing where the SDK is not installed."""
    global _has_tried, _is_watching
    with _lock, contextlib.suppress(ImportError):
        if not _has_tried:
            try:
                _watch_tracers()
                _is_watching = True
            finally:
                _has_tried = True


def _watch_tracers() -> None:
    from opentelemetry import trace
    from opentelemetry.sdk.trace import Tracer, TracerProvider

    start_span = Tracer.start_span

    @functools.wraps(start_span)
    def start_and_note(*arguments: Any, **named: Any) -> Any:
        span = start_span(*arguments, **named)
        if _open:
            _note(span)
        return span

    # With no provider set, spans go nowhere. Setting one would keep the user from ever setting theirs, so during
    # trials a tracer with no exporter stands in.
    stand_in = TracerProvider(shutdown_on_exit=False).get_tracer(__name__)
    usual: Any = vars(trace.ProxyTracer).get("_tracer")

    def tracer_of(proxy: Any) -> Any:
        tracer = usual.fget(proxy)
        return stand_in if _open and isinstance(tracer, trace.NoOpTracer) else tracer

    setattr(Tracer, "start_span", start_and_note)  # noqa: B010
    if isinstance(usual, property):
        setattr(trace.ProxyTracer, "_tracer", property(tracer_of))  # noqa: B010


def _note(span: Any) -> None:
    with _lock:
        parent = getattr(span, "parent", None)
        trial = (parent and _by_span_id.get(parent.span_id)) or _current.get()
        # A thread that the agent started does not inherit its context.
        if trial is None and len(running := list(_open)) == 1 and not _has_abandoned:
            trial = running[0]
        if trial is None or trial not in _open:
            for each in list(_open):
                _add(each, each.strays, span)
        elif _add(trial, trial.spans, span):
            _by_span_id[span.context.span_id] = trial


def _add(trial: TrialSpans, spans: list[Any], span: Any) -> bool:
    if is_kept := span.is_recording() and len(spans) < limits.TRIAL_SPANS:
        spans.append(span)
    else:
        trial.is_whole = False
    return is_kept
