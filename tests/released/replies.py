"""Records a server's replies to API reads, and says how a later server's replies differ from them."""

import base64
import csv
import io
import json
import re

import httpx2

# All that is not compared. Each is a pattern for a reply's path, and then for a place in the reply.
NOT_COMPARED = [
    # These count back from today: 12 weeks, 30 days, and since midnight.
    (r".*/governance/metrics", r"body\.(qualified_runs_per_week|failures_by_class)"),
    (r".*/run-options", r"body\.spent_today_usd"),
    # An amendment's export is signed as it is read. A release was signed once, and is compared byte for byte.
    (r".*/amendments/.*/export", r"body\.package\.(payload\.signed_at|signatures\[\d+\]\.sig)"),
    # Whether the machine has a sandbox is not stored.
    (r".*/run-options", r"body\.sandbox\.(available|reason)"),
    # A two-sided verdict needs 6 cases to differ, not 5, and notices were added for retries and void trials.
    # `test_a_comparison_keeps_its_words` compares the rest of both.
    (r"/api/episodes/compare\?.*", r"body\.(summary|notices)"),
]


def clients(url, facts):
    """Each reader's client, with the key or the cookie that the release gave them."""
    headers = {
        "owner": {"x-api-key": facts["api_key"]},
        "owner's session": {"Cookie": f"sessionid={facts['session_cookie']}"},
        "viewer": {"x-api-key": facts["viewer_api_key"]},
        "narrow key": {"x-api-key": facts["narrow_api_key"]},
        "signed out": {},
    }
    # Making a TLS context for each would take longer than most of their requests.
    transport = httpx2.HTTPTransport()
    return {
        reader: httpx2.Client(base_url=url, headers=each, timeout=60, transport=transport)
        for reader, each in headers.items()
    }


def read(client, path):
    """A reply as plain data. Of a refusal, only the status and the code are kept, as its wording is free to change."""
    reply = client.get(path)
    if "csv" in reply.headers["content-type"]:
        body = list(csv.DictReader(io.StringIO(reply.content.decode("utf-8-sig"), newline="")))
    elif reply.is_success:
        body = reply.json()
        if re.fullmatch(r".*/amendments/.*/export", path):
            # Its statement may gain fields too.
            body["package"]["payload"] = json.loads(base64.b64decode(body["package"]["payload"]))
    else:
        body = reply.json()["error"]["code"]
    return {"status": reply.status_code, "body": body}


def changes(recorded, readers):
    """Asks again for every recorded reply. Gives a line for each value that is gone or different."""
    found = []
    for reader, by_path in recorded.items():
        for path, was in by_path.items():
            skipped = [place for route, place in NOT_COMPARED if re.fullmatch(route, path)]
            skipped += [re.escape(place) for place in _running_durations(was)]
            found += [f"{path}, as {reader}: {line}" for line in differences(was, read(readers[reader], path), skipped)]
    return found


def _running_durations(value, place=""):
    """The places of the one other value that follows the clock: how long a run that is still running has taken."""
    if isinstance(value, dict) and value.get("status") == "running":
        yield f"{place}.total_duration_ms"
    for inner_place, _, inner in _parts(value, place):
        yield from _running_durations(inner, inner_place)


def _parts(value, place):
    if isinstance(value, dict):
        return [(f"{place}.{name}".removeprefix("."), name, inner) for name, inner in value.items()]
    if isinstance(value, list):
        return [(f"{place}[{index}]", index, inner) for index, inner in enumerate(value)]
    return []


def differences(was, now, skipped=(), place=""):
    """An object may gain fields. A list keeps its length and order, and any other value stays as it was."""
    are_objects = isinstance(was, dict) and isinstance(now, dict)
    if are_objects or (isinstance(was, list) and isinstance(now, list) and len(was) == len(now)):
        for inner_place, name, inner in _parts(was, place):
            if are_objects and name not in now:
                yield f"{inner_place} is gone"
            elif not any(re.fullmatch(pattern, inner_place) for pattern in skipped):
                yield from differences(inner, now[name], skipped, inner_place)
    # Python holds True equal to 1, and JSON does not.
    elif was != now or isinstance(was, bool) != isinstance(now, bool):
        yield f"{place} was {was!r:.200}, and is {now!r:.200}"
