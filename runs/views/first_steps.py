"""What someone needs before their first run."""

from dataclasses import dataclass

from django.urls import reverse

from accounts.actors import Actor
from catalog.access import in_use
from catalog.models import Challenge, Skill
from catalog.providers.endpoints import usable_models


@dataclass(frozen=True)
class FirstStep:
    label: str
    about: str
    path: str
    is_done: bool


def first_steps(actor: Actor) -> list[FirstStep]:
    challenge = in_use(actor, Challenge).filter(import_key=None).first()
    has_model, has_skill = bool(usable_models(actor)), in_use(actor, Skill).exists()
    run_form = reverse("run_new", args=[challenge.id]) if challenge else reverse("challenges")
    return [
        FirstStep("Add a provider", "A hosted model, or one on your own server.", reverse("providers"), has_model),
        FirstStep(
            "Make a challenge", "From a spreadsheet of inputs and answers.", reverse("challenge_new"), bool(challenge)
        ),
        FirstStep("Write a skill", "Your agent's instructions.", reverse("skill_new"), has_skill),
        FirstStep("Run it", "You see the size and the estimated cost first.", run_form, False),
    ]
