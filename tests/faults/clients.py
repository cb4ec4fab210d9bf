"""Clients that stall, crawl, or meet a deletion, with no proxy in between."""

import json
import socket
import time
import zipfile
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, suppress
from io import BytesIO

import httpx2
import psutil

from tests.support.server import wait_for

_OUTPUT = "word " * 20_000


def large_run(account, cases=60, output=lambda number: _OUTPUT):
    """Its export is far more than the sockets' buffers hold."""
    challenge = account.challenge([{"input": f"case {number}", "expected": "y"} for number in range(cases)])
    begun = account.post("/api/v1/runs", {"challenge_id": challenge["id"], "model_id": "mine"})
    steps = [{"gold_item_id": case["gold_item_id"], "agent_output": output(n)} for n, case in enumerate(begun["cases"])]
    account.post(f"/api/v1/runs/{begun['id']}/steps", {"steps": steps})
    return account.post(f"/api/v1/runs/{begun['id']}/complete", {})["id"]


def _begin(account, request, *headers):
    client = socket.socket()
    client.setsockopt(socket.SOL_SOCKET, socket.SO_RCVBUF, 8_192)
    client.settimeout(60)
    client.connect(("127.0.0.1", account.server.port))
    lines = [f"{request} HTTP/1.1", "Host: 127.0.0.1", f"x-api-key: {account.key}", *headers, "", ""]
    client.sendall("\r\n".join(lines).encode())
    return client


def _is_connected(server, clients):
    ports = {client.getsockname()[1] for client in clients}
    held = [each for process in server.family for each in process.net_connections()]
    return any(each.raddr and each.raddr.port in ports and each.status == psutil.CONN_ESTABLISHED for each in held)


def stalled(account, run_id, *, uploads, downloads):
    """Pages are served before any of them has timed out, and then the server hangs up on each."""
    with ExitStack() as sockets:
        readers = [_begin(account, f"GET /api/episodes/{run_id}/export") for _ in range(downloads)]
        senders = [_begin(account, "POST /api/challenges", "Content-Length: 1000") for _ in range(uploads)]
        for client in readers + senders:
            sockets.enter_context(client)
        began, slowest = time.monotonic(), 0
        for path in ("/healthz", "/episodes", "/api/episodes"):
            slowest = max(slowest, account.session.get(path).raise_for_status().elapsed.total_seconds())
        assert _is_connected(account.server, readers + senders), "Pages were served only once the others had gone"
        for sender in senders:
            reply = sender.makefile("rb").read()
            assert reply.startswith(b"HTTP/1.1 408") and b"REQUEST_TIMEOUT" in reply, reply
        wait_for(lambda: not _is_connected(account.server, readers), 120, 0.2)
    figures = {"slowest_page_seconds": slowest, "timed_out_seconds": time.monotonic() - began}
    return {"uploads": uploads, "downloads": downloads, **figures}


def crawling(account, run_id, seconds):
    """An upload and a download that keep moving for this long, which is longer than a client may be silent."""
    body = json.dumps({"slug": "slow", "dimensions": [{"id": "a", "scorer": {"kind": "exact"}}]} | _cases()).encode()

    def slowly():
        step = len(body) // 20 + 1
        for start in range(0, len(body), step):
            time.sleep(seconds / 20)
            yield body[start : start + step]

    def download():
        deadline, received = time.monotonic() + seconds, bytearray()
        with _begin(account, f"GET /api/episodes/{run_id}/export", "Connection: close") as client:
            while data := client.recv(65_536):
                received += data
                time.sleep(0.1 if time.monotonic() < deadline else 0)
        return received

    with ThreadPoolExecutor(1) as thread:
        received = thread.submit(download)
        headers = {"content-length": str(len(body))}
        assert account.api.post("/api/challenges", content=slowly(), headers=headers).json()["case_count"] == 4
    assert received.result().endswith(b"\n\r\n0\r\n\r\n"), "The download was cut off"
    return {"seconds": seconds}


def _cases():
    return {"cases": [{"input": f"{number} " + "x" * 900_000, "expected": "y"} for number in range(4)]}


def deletion_during_downloads(account, run_id):
    """Each has begun when the run goes, and must then be whole or fail in the client's own HTTP library."""
    cases, outcomes = account.summary(run_id)["public_step_count"], {}
    count_steps = {
        ("GET", f"/api/episodes/{run_id}"): lambda body: len(json.loads(body)["steps"]),
        ("GET", f"/api/episodes/{run_id}/export"): lambda body: len(json.loads(body)["steps"]),
        ("GET", f"/api/episodes/{run_id}/export?format=csv"): lambda body: body.count(b"\r\n") - 1,
        ("POST", "/company/export"): lambda body: _steps_in_archive(body, run_id),
    }
    small_buffer = httpx2.HTTPTransport(socket_options=[(socket.SOL_SOCKET, socket.SO_RCVBUF, 65_536)])
    signed_in = {"headers": account.session.headers, "cookies": account.session.cookies}
    with httpx2.Client(base_url=account.server.url, transport=small_buffer, timeout=60, **signed_in) as client:
        replies = {request: client.send(client.build_request(*request), stream=True) for request in count_steps}
        account.session.delete(f"/api/episodes/{run_id}").raise_for_status()
        for request, reply in replies.items():
            outcomes[request] = "broken"
            with suppress(httpx2.RemoteProtocolError):
                assert count_steps[request](reply.raise_for_status().read()) in (cases, None), request
                outcomes[request] = "whole"
    return {outcome: list(outcomes.values()).count(outcome) for outcome in ("whole", "broken")}


def _steps_in_archive(body, run_id):
    """None if the run had gone before the archive came to it."""
    runs = map(json.loads, zipfile.ZipFile(BytesIO(body)).read("runs.jsonl").splitlines())
    return next((len(run["steps"]) for run in runs if run["id"] == run_id), None)
