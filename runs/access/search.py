"""Finding runs by the words of their label and branch, and by the beginning of their commit."""

import re
from dataclasses import dataclass

from django.db.models import Exists, OuterRef, Q, QuerySet

from accounts.actors import Actor
from runs.access.runs import few_runs, workspace_runs
from runs.models import Run, RunWord
from runs.models.words import KEY_BYTES, commit_word, key_range, words_in
from versalist.run_source import MAX_PULL_REQUEST, SHORT_COMMIT_PATTERN

QUERY_LENGTH = 255
# Each costs a subquery, so only a query's longest words use the index.
_INDEXED_WORDS = 6
# Up to this many matches are fetched and sorted. More are common enough to meet soon, going back from the newest run.
_FEW = 500


@dataclass(frozen=True, slots=True)
class _Word:
    # On `RunWord`. It may let through more than matches, since a key holds only a word's first bytes.
    keys: Q
    # On `Run`, to settle those.
    rest: Q


def searched_runs(actor: Actor, query: str, commit: str | None) -> QuerySet[Run]:
    """The workspace's runs that have every word of the query, and whose commit begins with `commit`."""
    numbers = [int(each) for each in re.findall(r"(?<!\S)#([0-9]{1,10})(?!\S)", query)]
    texts = sorted(set(words_in(query)), key=lambda text: (-len(text), text))
    words = [_commit(commit.lower())] if commit else []
    words += map(_text, texts[:_INDEXED_WORDS])
    if query.strip() and (not texts or max(numbers, default=0) > MAX_PULL_REQUEST):
        return workspace_runs(actor).none()
    runs = _candidates(actor, words).filter(*(Q(pull_request=number) for number in numbers))
    for word in words:
        runs = runs.filter(Exists(RunWord.objects.filter(word.keys, run=OuterRef("id"))), word.rest)
    return runs.filter(*map(_holds, texts[_INDEXED_WORDS:]))


def _candidates(actor: Actor, words: list[_Word]) -> QuerySet[Run]:
    for word in words:
        found = RunWord.objects.filter(word.keys, workspace_id=actor.workspace.id).values_list("run_id", flat=True)
        if len(ids := list(found[: _FEW + 1])) <= _FEW:
            return few_runs(actor, id__in=ids)
    return workspace_runs(actor)


def _text(text: str) -> _Word:
    word = _Word(Q(key__range=key_range(text)), _holds(text) if len(text.encode()) > KEY_BYTES else Q())
    if not re.fullmatch(SHORT_COMMIT_PATTERN, text):
        return word
    commit = _commit(text)
    is_word = Q(Exists(RunWord.objects.filter(word.keys, run=OuterRef("id"))), word.rest)
    return _Word(word.keys | commit.keys, commit.rest | is_word)


def _holds(text: str) -> Q:
    # SQLite's LIKE ignores the case of ASCII letters only. A word has nothing that a pattern would read.
    lookup = "icontains" if text.isascii() else "iregex"
    return Q((f"label__{lookup}", text)) | Q((f"branch__{lookup}", text)) | Q(pull_request__startswith=text)


def _commit(beginning: str) -> _Word:
    return _Word(Q(key__range=key_range(commit_word(beginning))), Q(commit__startswith=beginning))
