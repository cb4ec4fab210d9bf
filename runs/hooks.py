"""Lists of functions that higher apps add to in `AppConfig.ready`, since `runs` may not import them."""

from collections.abc import Callable

from runs.models import Run

# Called in the transaction that ends a run.
run_finished: list[Callable[[Run], None]] = []
# Called by every worker, every few seconds.
housekeeping: list[Callable[[], None]] = []
