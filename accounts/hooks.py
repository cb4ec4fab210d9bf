"""Lists of functions that higher apps add to in `AppConfig.ready`, since `accounts` may not import them."""

from collections.abc import Callable
from dataclasses import dataclass, field

from accounts.models import Membership, User, Workspace
from versalist.errors import Conflict


@dataclass(frozen=True)
class Departure:
    """Someone leaves a workspace, is removed from it, or has their account disabled."""

    membership: Membership
    # None for the operator.
    by: User | None
    # Whether the provider keys that they shared go with them. None: they have yet to be asked.
    takes_shared_keys: bool | None = False
    # The hooks add what whoever did this should know.
    notes: list[str] = field(default_factory=list)


class SharedKeysUndecided(Conflict):
    def __init__(self, company: Workspace, provider_names: list[str]) -> None:
        super().__init__("Say whether the provider keys that you shared stay in use.")
        self.company, self.provider_names = company, provider_names


# Each is called in the transaction that makes the change.
departed: list[Callable[[Departure], None]] = []
# Also called for a departure.
may_no_longer_run: list[Callable[[Membership], None]] = []
