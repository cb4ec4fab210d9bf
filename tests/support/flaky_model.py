"""A loopback model that passes each case at a known rate, and whose answers depend only on the request."""

import random

from tests.support.known_changes import field_rates, fix_a_tenth, fix_a_tenth_and_drop_one_to, same

BASELINE = "Answer as well as GPT-4o does."
# A skill's first line says what it does to the pass rates.
SKILLS = {
    BASELINE: same,
    "Change nothing.": same,
    "Fix a tenth.": fix_a_tenth,
    "Fix a tenth, and break one.": fix_a_tenth_and_drop_one_to(0),
}


def flaky_answers(cases):
    """For `echo_cases(cases)`. A function of the skill, the question and the seed."""
    rates = {skill: change(field_rates(cases)) for skill, change in SKILLS.items()}

    def answer(skill, question, seed):
        rate = rates[skill.splitlines()[0]][int(question.split()[-1]) - 1]
        return question if random.Random(f"{skill} {question} {seed}").random() < rate else "I am not sure."

    return answer


def be_flaky(model, cases):
    answer = flaky_answers(cases)
    model.answer = lambda call: answer(call.system, call.user, call.body["seed"])
