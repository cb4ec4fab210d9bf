"""No other tool says which end of a score is good. Where a name casts doubt on the usual one, the user is asked."""

import re

from versalist.formats.importers.imported import OWN_TOOL

# Found anywhere in a name, so `non_toxic` and `unbiased` raise the question too. They do not answer it.
_STEMS = re.compile(
    "halluc|confabul|fabricat|misinfo|contradict|incorrect|inaccura|inconsisten|irrelevan|unfaithful|unsupported|"
    "ungrounded|invalid|wrong|mistake|error|fail|crash|defect|false ?(pos|neg|alarm)|refus|toxic|bias|stereotyp|"
    "harm(?!on)|unsafe|danger|offensive|profan|obscen|insult|threat|abus|malicious|decept|sycophan|violat|jailbr|"
    "attack|inject|leak|vulnerab|risk|latenc|duration|delay|elapsed|timeout|runtime|loss(?!ary)|perplex|entropy|"
    "distance|divergence|deviation|drift|noise|regret|penalt|brier|levenshtein"
)
_WORDS = re.compile(
    r"\b(errs?|wer|cer|ter|der|eer|asr|fpr|fnr|mae|mse|rmse|mape|ece|nll|ppl|kl|fid|lpips|pii|hate(ful|speech)?|"
    r"miss(es|ed|ing)?|bugs?|faults?|costs?|price|usd|tokens|time|ttft|ms|secs?|seconds|retries)\b"
)
_WORD_STARTS = re.compile(r"(?<=[a-z])(?=[A-Z])|(?<=[A-Z])(?=[A-Z][a-z])")
_VERDICTS = re.compile(r"pass (or )?fail|fail to pass")
# promptfoo's own assertions score 1 for a pass, whatever they measure.
_PROMPTFOO_ASSERTIONS = re.compile(
    r"(not-)?(latency|cost|perplexity|perplexity-score|levenshtein|is-refusal|trace-error-spans|trace-span-duration)"
)


def may_be_lower_is_better(tool: str, name: str, max_score: float) -> bool:
    if tool == OWN_TOOL or (tool == "promptfoo" and max_score == 1 and _PROMPTFOO_ASSERTIONS.fullmatch(name)):
        return False
    words = _VERDICTS.sub("", " ".join(re.findall("[a-z]+", _WORD_STARTS.sub(" ", name).lower())))
    return bool(_STEMS.search(words) or _WORDS.search(words))
