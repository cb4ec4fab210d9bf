"""Lines that go through the options one by one choose none, unless one of them is called right or is set apart."""

import re

from versalist.scoring.claims import BOLD, LINE_HEAD, MARKED_AFTER, STANDS_ALONE, Claim, Weight
from versalist.scoring.cues import ends_before

_LINE_SAYS_RIGHT = re.compile(r"(?i)(?:[-:—.(]|\bis(?: the)?) ?\**(?:correct|right answer)\b|[✓✔✅]")
_LINE_SAYS_WRONG = re.compile(r"(?i)\b(?:incorrect|wrong|not (?:the )?(?:correct|right))\b|[✗✘❌]")
_NEARBY = 300


def weigh_option_list(text: str, claims: list[Claim]) -> None:
    items = _items(text, claims)
    if len(items) < 2:
        return
    lines = {name: text[each.end : each.end + _NEARBY].partition("\n")[0] for name, each in items.items()}
    bold = [name for name, each in items.items() if ends_before(BOLD, text, each.start)]
    first = min(items.values(), key=lambda each: each.start)
    # "B" and then, after a gap or a heading, what is wrong with the others.
    answers_first = first.weight == Weight.OPENING and _is_set_apart(text, first, list(items.values()))
    for name, item in items.items():
        if item.weight == Weight.DENIED or (item is first and answers_first):
            continue
        if item.by_letter and _LINE_SAYS_WRONG.search(lines[name]):
            item.weight = Weight.DENIED
        elif _LINE_SAYS_RIGHT.search(lines[name]) or bold == [name]:
            item.weight = Weight.STATED
        else:
            item.weight = Weight.LISTED
    for claim in claims:
        if claim.weight == Weight.STATED and not claim.by_letter and claim not in items.values():
            within = any(0 <= claim.start - item.end <= len(lines[name]) for name, item in items.items())
            claim.weight = Weight.LISTED if within else claim.weight


def _items(text: str, claims: list[Claim]) -> dict[str, Claim]:
    """The claim that heads each option's line. One that heads a second line is an answer, before or after the list."""
    heads = [each for each in claims if len(each.options) == 1 and ends_before(LINE_HEAD, text, each.start)]
    heads = [each for each in heads if each.weight != Weight.MARKED or _is_followed_by_item(text, each, heads)]
    if len(heads) > 2 and heads[0].weight == Weight.OPENING:
        opening, second = heads[:2]
        list_starts_after = "\n\n" in text[opening.end : second.start] or min(second.options) <= min(opening.options)
        if list_starts_after and any(each.options == opening.options for each in heads[1:]):
            heads = heads[1:]
    return {min(each.options): each for each in reversed(heads)}


def _is_followed_by_item(text: str, claim: Claim, heads: list[Claim]) -> bool:
    """As after "Answer:", where the options are then gone through from the first."""
    later = next((each for each in heads if each.start > claim.end), None)
    return bool(later and text.count("\n", claim.end, later.start) == 1 and not MARKED_AFTER.match(text, claim.end))


def _is_set_apart(text: str, first: Claim, items: list[Claim]) -> bool:
    others = sorted((each for each in items if each is not first), key=lambda each: each.start)
    gap = text.count("\n", first.end, others[0].start)
    usual_gap = text.count("\n", others[0].end, others[1].start) if len(others) > 1 else 1
    are_refuted = all(each.weight == Weight.DENIED or not STANDS_ALONE.match(text, each.end) for each in others)
    return gap > usual_gap or are_refuted
