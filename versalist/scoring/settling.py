"""Which option a reply settles on. A final answer beats an earlier one; a hedge and "not X" settle on none."""

import re
from collections import deque
from collections.abc import Mapping
from dataclasses import dataclass
from enum import IntEnum

from versalist.scoring.cues import ANSWER, CORRECTION, DRESS, ends_before, is_denied, without_echo
from versalist.scoring.mentions import Mention, mentions_in
from versalist.scoring.words import Words


class Weight(IntEnum):
    DENIED = 0
    # One of several lines that go through the options.
    LISTED = 1
    NAMED = 2
    STATED = 3
    # The first thing that the reply says.
    OPENING = 4
    MARKED = 5


@dataclass(slots=True)
class Claim:
    """Mentions that stand together, as in "B. Paris" or "A or B"."""

    start: int
    end: int
    options: set[str]
    by_letter: bool
    weight: Weight = Weight.NAMED


_NOUN = r"(?:(?:the |an? )?(?:option|choice|letter|answer|label|category)s? |an? |the )?"
_SURELY = r"(?: (?:therefore|thus|clearly|definitely|probably|most likely|likely|actually|indeed|still|mostly))?"
_POINTS_AT = rf"{DRESS}[\s>#:-]{{0,8}}{DRESS}{_NOUN}{DRESS}\Z"
_JOINT = re.compile(
    rf"(?i){DRESS}[.:-]?{DRESS}(?P<joint>[,/&|]|,? ?(?:or|and|nor|and/or|ou|oder|o|или|或者?)"
    r"|[,;.]? ?(?:(?:or|but|though|although) )?(?:maybe|perhaps|possibly|(?:it )?(?:could|might|may) (?:also )?be))?"
    rf"{DRESS}{_NOUN}{DRESS}"
)
_GOES_ON = re.compile(rf"{DRESS}(?<= )(?!or\b|and\b)[a-z]|,? (?:\w,? ){{0,9}}(?:and )?\w are\b")
_MARKED_BEFORE = re.compile(
    rf"(?i)(?:(?<!wrong )(?<!incorrect )(?:{ANSWER}"
    r"|\b(?:(?:correct|right|best|final|my) (?:option|choice|one|statement)"
    r"|verdict|classification|label|category|sentiment|intent|grade|conclusion|decision|prediction|rating)\b)"
    rf"(?: (?:here|to (?:the|this|your) \w+|correcta|correcte))?{DRESS}"
    rf"(?:(?:is|would be|should be|must be|est|es|ist|e)\b{_SURELY}|[:=\n是为は은-])|\\boxed|<answer>|####){_POINTS_AT}"
)
_MARKED_AFTER = re.compile(
    rf"(?i){DRESS}(?:is{_SURELY} (?:the |my )?(?:(?:correct|right|best|final) )?answer\b|[-:]? ?(?:✓|✔|✅))"
)
_STATED_BEFORE = re.compile(
    rf"(?i)(?:\b(?:is|it's|that's|must be|should be|would be|has to be|est|es|ist){_SURELY}"
    r"|\b(?:choose|chose|pick|select|say|go(?:ing)? (?:with|for)|leaves|matches|corresponds to|gives|so|therefore|thus"
    r"|hence|overall|under|belongs (?:to|in)),?|\b(?:classif|categori[sz]|label|mark|rate)\w* (?:[\w']+ ){0,3}as"
    rf"|[选選是→]|(?<![^\n])(?!note|options|choices)[\w *]{{1,30}}:){_POINTS_AT}"
)
_IS_RIGHT = r"(?:correct|right|true|best|better|it\b|the (?:best|correct|right|only|most|one))"
_STATED_AFTER = re.compile(rf"(?i){DRESS}(?:(?:is|seems|looks){_SURELY} {DRESS}{_IS_RIGHT}|fits\b)")
_DENIED_AFTER = re.compile(
    rf"(?i){DRESS}(?:(?:is|are) (?:false|out|ruled out|unlikely|not)\b|(?:does|do|is|are)n't|(?:does|do) not"
    r"|(?:can't|cannot) be|can be (?:ruled out|eliminated)|\? no\b|[-:]? ?(?:✗|✘|❌))"
)
_DENIED_BEFORE = re.compile(rf"(?i)\b(?:except|partially|partly|(?<=\b[A-Z] )over){DRESS}\Z")
_CONDITIONAL = re.compile(r"(?:\bIf|\bHad) [^.\n]*\Z")
_SUPPOSED = re.compile(
    r"(?i)\b(?:if|whether|suppose|assum\w+|might think|may think|tempting to \w+)\b[^.,;:\n]{0,40}\Z"
)
_TURN = re.compile(rf"(?i){CORRECTION}|\b(?:no,|instead)")
_CONCLUSION = re.compile(
    rf"{_TURN.pattern}|\b(?:so|therefore|thus|hence|overall|but|however|finally|in the end|on balance)\b"
)
_LINE_HEAD = re.compile(rf"(?i)(?<![^\n])[\s>#•-]{{0,8}}(?:\d{{1,2}}[.)] )?{DRESS}{_NOUN}{DRESS}\Z")
_SENTENCE_HEAD = re.compile(rf"[.?!] {DRESS}\Z")
_NOTHING_MORE = re.compile(rf"{DRESS}[.!]?{DRESS}\Z")
_BOLD = re.compile(rf"(?i)(?<![\w.:])\*\*{_NOUN}[(\[]?\Z")
_STANDS_ALONE = re.compile(rf"(?i){DRESS}(?:[.,;:!)\n\r—-]|\Z|because\b|since\b)|[*)\]]| \(")
_LINE_SAYS_RIGHT = re.compile(r"(?i)(?:[-:—.(]|\bis(?: the)?) ?\**(?:correct|right answer)\b|[✓✔✅]")
_LINE_SAYS_WRONG = re.compile(r"(?i)\b(?:incorrect|wrong|not (?:the )?(?:correct|right))\b|[✗✘❌]")
_OUT_OF = re.compile(r"(?<=\d)(?: ?/ ?| out of )(?:5|10)\b")
_NEARBY = 300


def settled_on(reply: str, options: Mapping[str, str], question: str = "") -> str | None:
    """`options` has each letter with its text, or each label with none."""
    if (bare := reply.strip()) in options:
        return bare
    bare = without_echo(bare, question).strip()
    words = Words(_OUT_OF.sub("", bare) if "1" in options else bare)
    text = words.text
    claims = _claims(text, mentions_in(words, options))
    for claim in claims:
        claim.weight = _weight(text, claim)
        _turn_denial_into_label(claim, options)
    _weigh_list(text, claims)
    chosen = _decisive(text, claims)
    return next(iter(chosen)) if len(chosen) == 1 else None


def _claims(text: str, mentions: list[Mention]) -> list[Claim]:
    claims: list[Claim] = []
    for start, end, option, by_letter in mentions:
        last = claims[-1] if claims else None
        joint = last and _JOINT.fullmatch(text, last.end, start)
        # "B, A is wrong" and "Positive. Negative words are few" start a new statement.
        if last and joint and (option in last.options or not _starts_anew(text, joint, last, end)):
            last.end, last.by_letter = end, last.by_letter or by_letter
            last.options.add(option)
        else:
            claims.append(Claim(start, end, {option}, by_letter))
    return claims


def _starts_anew(text: str, joint: re.Match[str], last: Claim, end: int) -> bool:
    if joint["joint"] is None and is_denied(text, last.start, last.end):
        return True
    has_pause = ". " in joint[0] if joint["joint"] is None else joint["joint"] == ","
    return has_pause and bool(_GOES_ON.match(text, end))


def _weight(text: str, claim: Claim) -> Weight:
    start, end = claim.start, claim.end
    if is_denied(text, start, end) or ends_before(_DENIED_BEFORE, text, start):
        return Weight.DENIED
    is_supposed = ends_before(_SUPPOSED, text, start) or text.startswith("?", end)
    if not is_supposed and (ends_before(_MARKED_BEFORE, text, start) or _MARKED_AFTER.match(text, end)):
        return Weight.STATED if ends_before(_CONDITIONAL, text, start) else Weight.MARKED
    if _DENIED_AFTER.match(text, end):
        return Weight.DENIED
    if is_supposed:
        return Weight.NAMED
    heads_line = ends_before(_LINE_HEAD, text, start)
    if heads_line and heads_line.start() == 0 and _STANDS_ALONE.match(text, end):
        return Weight.OPENING
    is_last_word = _NOTHING_MORE.match(text, end) and (heads_line or ends_before(_SENTENCE_HEAD, text, start))
    is_said = ends_before(_STATED_BEFORE, text, start) or _STATED_AFTER.match(text, end)
    return Weight.STATED if is_last_word or is_said or ends_before(_BOLD, text, start) else Weight.NAMED


def _turn_denial_into_label(claim: Claim, options: Mapping[str, str]) -> None:
    """With the labels "spam" and "not spam", "It isn't spam" names the second."""
    if claim.weight == Weight.DENIED and len(claim.options) == 1 and not claim.by_letter:
        denial = re.compile(rf"(?i)no[tn][ _-]?{re.escape(next(iter(claim.options)))}")
        if label := next(filter(denial.fullmatch, options), None):
            claim.options, claim.weight = {label}, Weight.STATED


def _weigh_list(text: str, claims: list[Claim]) -> None:
    """Lines that go through the options one by one choose none, unless one of them is called right or is set apart."""
    heads = [each for each in claims if len(each.options) == 1 and ends_before(_LINE_HEAD, text, each.start)]
    heads = [each for each in heads if each.weight != Weight.MARKED or _is_followed_by_item(text, each, heads)]
    # An option that heads a second line is an answer, given before or after the list.
    items = {next(iter(each.options)): each for each in reversed(heads)}
    if (
        len(heads) > 2
        and heads[0].weight == Weight.OPENING
        and heads[0].options in [each.options for each in heads[1:]]
    ):
        opening, second = heads[0], heads[1]
        if "\n\n" in text[opening.end : second.start] or min(second.options) <= min(opening.options):
            items = {next(iter(each.options)): each for each in reversed(heads[1:])}
    if len(items) < 2:
        return
    lines = {name: text[each.end : each.end + _NEARBY].partition("\n")[0] for name, each in items.items()}
    bold = [name for name, each in items.items() if ends_before(_BOLD, text, each.start)]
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


def _is_followed_by_item(text: str, claim: Claim, heads: list[Claim]) -> bool:
    """As after "Answer:", where the options are then gone through from the first."""
    later = next((each for each in heads if each.start > claim.end), None)
    return bool(later and text.count("\n", claim.end, later.start) == 1 and not _MARKED_AFTER.match(text, claim.end))


def _is_set_apart(text: str, first: Claim, items: list[Claim]) -> bool:
    others = sorted((each for each in items if each is not first), key=lambda each: each.start)
    gap = text.count("\n", first.end, others[0].start)
    usual_gap = text.count("\n", others[0].end, others[1].start) if len(others) > 1 else 1
    are_refuted = all(each.weight == Weight.DENIED or not _STANDS_ALONE.match(text, each.end) for each in others)
    return gap > usual_gap or are_refuted


def _decisive(text: str, claims: list[Claim]) -> set[str]:
    """The options that the reply is left standing by."""
    top = max((claim.weight for claim in claims), default=Weight.DENIED)
    if top <= Weight.NAMED:
        return _left_standing(text, claims)
    best = [claim for claim in claims if claim.weight == top]
    # An option's text may also turn up in the working, as its letter would not.
    best = [claim for claim in best if claim.by_letter or top == Weight.MARKED] or best
    chosen = best[-1]
    rival = next((claim for claim in reversed(best) if claim.options != chosen.options), None)
    if top == Weight.STATED and rival and not _CONCLUSION.search(text, rival.end, chosen.start):
        return (chosen.options | rival.options) - _denied_after(claims, rival.end)
    return _after_second_thoughts(text, claims, chosen)


def _left_standing(text: str, claims: list[Claim]) -> set[str]:
    """Where options are only named, all those that are not denied, supposed or thought better of."""
    turns = deque(_TURN.finditer(text, 0, claims[-1].start if claims else 0), maxlen=1)
    named = [
        claim
        for claim in claims
        if claim.weight != Weight.DENIED
        and claim.start >= (turns[0].end() if turns else 0)
        and not ends_before(_SUPPOSED, text, claim.start)
    ]
    by_letter = [claim for claim in named if claim.by_letter]
    return {option for claim in by_letter or named for option in claim.options} - _denied_after(claims, 0)


def _after_second_thoughts(text: str, claims: list[Claim], chosen: Claim) -> set[str]:
    """An explanation may well say "Paris is not large". Only what follows "wait" or the like changes an answer."""
    previous_end = chosen.end
    for claim in claims[claims.index(chosen) + 1 :]:
        if claim.weight == Weight.DENIED:
            continue
        is_alone = claim.weight == Weight.NAMED and _STANDS_ALONE.match(text, claim.end)
        if (claim.weight >= Weight.STATED or is_alone) and _TURN.search(text, previous_end, claim.start):
            chosen = claim
        previous_end = claim.end
    turn = len(chosen.options) == 1 and _TURN.search(text, chosen.end)
    return chosen.options - _denied_after(claims, turn.start()) if turn else chosen.options


def _denied_after(claims: list[Claim], position: int) -> set[str]:
    denied = [claim for claim in claims if claim.weight == Weight.DENIED and claim.start >= position]
    return {option for claim in denied for option in claim.options}
