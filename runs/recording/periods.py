"""Nested periods of time, so that any time span, however long, is the sum of a few dozen periods.

The shortest is a quarter of an hour, since every time zone's midnight falls on one. Each level is 16 times the last.
"""

from datetime import UTC, datetime, timedelta

from common.db.time_spans import TimeSpan

_EPOCH = datetime(1970, 1, 1, tzinfo=UTC)
_QUARTER = timedelta(minutes=15)
_LEVELS, _PARTS = 6, 16
# In the year 2448.
_END = _PARTS**_LEVELS


def periods_holding(moment: datetime) -> list[int]:
    quarter = min(_quarter_of(moment), _END - 1)
    return [_period(level, quarter // _PARTS**level) for level in range(_LEVELS)]


def periods_of(span: TimeSpan) -> list[int]:
    """The fewest periods that make up the span's whole quarters. `remainders_of` gives the rest."""
    first, stop = _whole_quarters(span)
    periods = []
    for level in range(_LEVELS):
        while first < stop and (first % _PARTS or level == _LEVELS - 1):
            periods.append(_period(level, first))
            first += 1
        while first < stop and stop % _PARTS:
            stop -= 1
            periods.append(_period(level, stop))
        first, stop = first // _PARTS, stop // _PARTS
    return periods


def remainders_of(span: TimeSpan) -> list[TimeSpan]:
    first, stop = _whole_quarters(span)
    if first >= stop:
        return [span]
    start, end = _EPOCH + first * _QUARTER, _EPOCH + stop * _QUARTER
    ends = [(span.since or start, start), (end, span.before or end)]
    return [TimeSpan(since, before) for since, before in ends if since < before]


def _whole_quarters(span: TimeSpan) -> tuple[int, int]:
    first = _quarter_of(span.since) + bool((span.since - _EPOCH) % _QUARTER) if span.since else 0
    return first, _quarter_of(span.before) if span.before else _END


def _quarter_of(moment: datetime) -> int:
    return min(max(0, (moment - _EPOCH) // _QUARTER), _END)


def _period(level: int, number: int) -> int:
    return level * _END + number
