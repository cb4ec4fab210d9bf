"""Each target takes bytes. It may return or raise a Refusal, and anything else is a fault."""

from contextlib import contextmanager

import orjson

from versalist.errors import Refusal
from versalist.utils.text import storable

TARGETS = {}


def target(name, seeds):
    def add(check):
        TARGETS[name] = (check, seeds)
        return check

    return add


def text_of(data):
    return storable(data.decode(errors="replace"))


def check_storable(value):
    """orjson refuses half a surrogate pair, as the databases do."""
    assert b"\\u0000" not in orjson.dumps(value).replace(b"\\\\", b"")


@contextmanager
def never_refused():
    try:
        yield
    except Refusal as refusal:
        raise AssertionError(refusal.message) from None
