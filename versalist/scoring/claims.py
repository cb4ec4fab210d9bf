"""How firmly a reply puts forward each option that it names."""

import re
from collections.abc import Mapping
from dataclasses import dataclass
from enum import IntEnum

from versalist.scoring.cues import ANSWER, MARKUP, ends_before, is_denied
from versalist.scoring.mentions import Mention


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
_UP_TO_THE_OPTION = rf"{MARKUP}[\s>#:-]{{0,8}}{MARKUP}{_NOUN}{MARKUP}\Z"
_CONNECTOR = re.compile(
    rf"(?i){MARKUP}[.:-]?{MARKUP}(?P<connector>[,/&|]|,? ?(?:or|and|nor|and/or|ou|oder|o|или|或者?)"
    r"|[,;.]? ?(?:(?:or|but|though|although) )?(?:maybe|perhaps|possibly|(?:it )?(?:could|might|may) (?:also )?be))?"
    rf"{MARKUP}{_NOUN}{MARKUP}"
)
_GOES_ON = re.compile(rf"{MARKUP}(?<= )(?!or\b|and\b)[a-z]|,? (?:\w,? ){{0,9}}(?:and )?\w are\b")
_MARKED_BEFORE = re.compile(
    rf"(?i)(?:(?<!wrong )(?<!incorrect )(?:{ANSWER}"
    r"|\b(?:(?:correct|right|best|final|my) (?:option|choice|one|statement)"
    r"|verdict|classification|label|category|sentiment|intent|grade|conclusion|decision|prediction|rating)\b)"
    rf"(?: (?:here|to (?:the|this|your) \w+|correcta|correcte))?{MARKUP}"
    rf"(?:(?:is|would be|should be|must be|est|es|ist|e)\b{_SURELY}|[:=\n是为は은-])"
    rf"|\\boxed|<answer>|####){_UP_TO_THE_OPTION}"
)
MARKED_AFTER = re.compile(
    rf"(?i){MARKUP}(?:is{_SURELY} (?:the |my )?(?:(?:correct|right|best|final) )?answer\b|[-:]? ?(?:✓|✔|✅))"
)
_STATED_BEFORE = re.compile(
    rf"(?i)(?:\b(?:is|it's|that's|must be|should be|would be|has to be|est|es|ist){_SURELY}"
    r"|\b(?:choose|chose|pick|select|say|go(?:ing)? (?:with|for)|leaves|matches|corresponds to|gives|so|therefore|thus"
    r"|hence|overall|under|belongs (?:to|in)),?|\b(?:classif|categori[sz]|label|mark|rate)\w* (?:[\w']+ ){0,3}as"
    rf"|[选選是→]|(?<![^\n])(?!note|options|choices)[\w *]{{1,30}}:){_UP_TO_THE_OPTION}"
)
_IS_RIGHT = r"(?:correct|right|true|best|better|it\b|the (?:best|correct|right|only|most|one))"
_STATED_AFTER = re.compile(rf"(?i){MARKUP}(?:(?:is|seems|looks){_SURELY} {MARKUP}{_IS_RIGHT}|fits\b)")
_DENIED_AFTER = re.compile(
    rf"(?i){MARKUP}(?:(?:is|are) (?:false|out|ruled out|unlikely|not)\b|(?:does|do|is|are)n't|(?:does|do) not"
    r"|(?:can't|cannot) be|can be (?:ruled out|eliminated)|\? no\b|[-:]? ?(?:✗|✘|❌))"
)
_DENIED_BEFORE = re.compile(rf"(?i)\b(?:except|partially|partly|no(?= )|(?<=\b[A-Z] )over){MARKUP}\Z")
_CONDITIONAL = re.compile(r"(?:\bIf|\bHad) [^.\n]*\Z")
SUPPOSED = re.compile(r"(?i)\b(?:if|whether|suppose|assum\w+|might think|may think|tempting to \w+)\b[^.,;:\n]{0,40}\Z")
LINE_HEAD = re.compile(rf"(?i)(?<![^\n])[\s>#•-]{{0,8}}(?:\d{{1,2}}[.)] )?{MARKUP}{_NOUN}{MARKUP}\Z")
_SENTENCE_HEAD = re.compile(rf"[.?!] {MARKUP}\Z")
_NOTHING_MORE = re.compile(rf"{MARKUP}[.!]?{MARKUP}\Z")
BOLD = re.compile(rf"(?i)(?<![\w.:])\*\*{_NOUN}[(\[]?\Z")
STANDS_ALONE = re.compile(rf"(?i){MARKUP}(?:[.,;:!)\n\r—-]|\Z|because\b|since\b)|[*)\]]| \(")


def claims_in(text: str, mentions: list[Mention], options: Mapping[str, str]) -> list[Claim]:
    claims: list[Claim] = []
    for start, end, option, by_letter in mentions:
        last = claims[-1] if claims else None
        connector = last and _CONNECTOR.fullmatch(text, last.end, start)
        # "B, A is wrong" and "Positive. Negative words are few" start a new statement.
        if last and connector and (option in last.options or not _starts_a_new_statement(text, connector, last, end)):
            last.end, last.by_letter = end, last.by_letter or by_letter
            last.options.add(option)
        else:
            claims.append(Claim(start, end, {option}, by_letter))
    for claim in claims:
        claim.weight = _weight(text, claim)
        _turn_denial_into_label(claim, options)
    return claims


def _starts_a_new_statement(text: str, connector: re.Match[str], last: Claim, end: int) -> bool:
    if connector["connector"] is None and is_denied(text, last.start, last.end):
        return True
    has_pause = ". " in connector[0] if connector["connector"] is None else connector["connector"] == ","
    return has_pause and bool(_GOES_ON.match(text, end))


def _weight(text: str, claim: Claim) -> Weight:
    start, end = claim.start, claim.end
    if is_denied(text, start, end) or ends_before(_DENIED_BEFORE, text, start):
        return Weight.DENIED
    is_supposed = ends_before(SUPPOSED, text, start) or text.startswith("?", end)
    if not is_supposed and (ends_before(_MARKED_BEFORE, text, start) or MARKED_AFTER.match(text, end)):
        return Weight.STATED if ends_before(_CONDITIONAL, text, start) else Weight.MARKED
    if _DENIED_AFTER.match(text, end):
        return Weight.DENIED
    if is_supposed:
        return Weight.NAMED
    heads_line = ends_before(LINE_HEAD, text, start)
    if heads_line and heads_line.start() == 0 and STANDS_ALONE.match(text, end):
        return Weight.OPENING
    is_last_word = _NOTHING_MORE.match(text, end) and (heads_line or ends_before(_SENTENCE_HEAD, text, start))
    is_said = ends_before(_STATED_BEFORE, text, start) or _STATED_AFTER.match(text, end)
    return Weight.STATED if is_last_word or is_said or ends_before(BOLD, text, start) else Weight.NAMED


def _turn_denial_into_label(claim: Claim, options: Mapping[str, str]) -> None:
    """With the labels "spam" and "not spam", "It isn't spam" names the second."""
    if claim.weight == Weight.DENIED and len(claim.options) == 1 and not claim.by_letter:
        denial = re.compile(rf"(?i)no[tn][ _-]?{re.escape(next(iter(claim.options)))}")
        if label := next(filter(denial.fullmatch, options), None):
            claim.options, claim.weight = {label}, Weight.STATED
