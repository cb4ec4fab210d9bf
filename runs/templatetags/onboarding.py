from django import template

from accounts.actors import Actor, Permission
from accounts.sign_in.entry_links import needs_first_account
from runs.access.history import RunFilter, filtered_runs
from runs.views.first_steps import FirstStep, first_steps

register = template.Library()
register.simple_tag(needs_first_account)


@register.inclusion_tag("runs/next_step.html")
def next_step(actor: Actor) -> dict[str, FirstStep]:
    """After a save, suggests the next of the first steps, until the user has a run of their own."""
    if not actor.can(Permission.RUN) or filtered_runs(actor, RunFilter(owner=actor.user_id)).exists():
        return {}
    return {"step": next(step for step in first_steps(actor) if not step.is_done)}
