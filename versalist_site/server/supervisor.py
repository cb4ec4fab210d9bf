"""The processes of `versalist serve`: this one, a web worker and a job worker.

This one only keeps the others running, so it stays small and does not load Django.
"""

import argparse
import multiprocessing
import os
import signal
import socket
import subprocess
import sys
import threading
import time
import traceback
from collections.abc import Callable
from dataclasses import dataclass
from multiprocessing.connection import Connection

from versalist.errors import Refusal
from versalist_site.server.capacity import THREADS

PARENT_VARIABLE = "VERSALIST_PARENT_PID"
_WORKER_EXIT_SECONDS = 15
_REQUESTS_FINISH_SECONDS = 20


def add_port_option(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--port", type=int, default=8000, help="default: 8000")


def claim_address(host: str, port: int) -> None:
    """Fails if the port is taken: granian would share it with the other server. Also sets the default base URL."""
    try:
        socket.create_server((host, port), family=socket.AF_INET6 if ":" in host else socket.AF_INET).close()
    except (OSError, OverflowError) as error:
        raise Refusal(f"Cannot listen on {host}, port {port}: {error}. Choose another with --port.") from None
    reachable = "127.0.0.1" if host in ("0.0.0.0", "::") else f"[{host}]" if ":" in host else host
    os.environ["VERSALIST_BASE_URL"] = os.environ.get("VERSALIST_BASE_URL") or f"http://{reachable}:{port}"


def serve(host: str, port: int, *, with_worker: bool, prepare: Callable[[], None] | None = None) -> None:
    """The first web worker calls `prepare`, before any request or job."""
    from granian import Granian
    from granian.constants import Interfaces, PyRuntimes
    from granian.log import LogLevels

    server = Granian(
        "versalist",
        address="127.0.0.1" if host == "localhost" else host,
        port=port,
        interface=Interfaces.RSGI,
        py_runtime=PyRuntimes.threading,
        blocking_threads=THREADS,
        log_level=LogLevels.error,
        websockets=False,
        respawn_failed_workers=True,
        workers_kill_timeout=_REQUESTS_FINISH_SECONDS,
    )
    outcomes, outbox = multiprocessing.Pipe(duplex=False)
    web, has_ended, refusals = _WebWorker(prepare, outbox), threading.Event(), []

    def is_stopping() -> bool:
        return has_ended.is_set() or server.interrupt_signal

    def supervise() -> None:
        while web.prepare and not is_stopping():
            if outcomes.poll(0.1):
                if refusal := outcomes.recv():
                    refusals.append(refusal)
                    os.kill(os.getpid(), signal.SIGTERM)
                    return
                web.prepare = None
        if with_worker:
            _supervise_job_worker(is_stopping)

    supervisor = threading.Thread(target=supervise, daemon=True)
    supervisor.start()
    try:
        server.serve(target_loader=web.load, wrap_loader=False)
    finally:
        has_ended.set()
        supervisor.join(_WORKER_EXIT_SECONDS)
    if refusals:
        raise refusals[0]


@dataclass
class _WebWorker:
    """granian gives each web worker a copy of this. `prepare` is cleared once it has succeeded, so it runs once."""

    prepare: Callable[[], None] | None
    outbox: Connection

    def load(self) -> Callable[..., None]:
        stop_with_parent(os.getppid())
        if self.prepare:
            refusal = _refusal_from(self.prepare)
            self.outbox.send(refusal)
            if refusal:
                # Block until the parent stops this process. granian would respawn a worker that exits.
                threading.Event().wait()

        from versalist_site.server.wsgi import application

        return application()


def _refusal_from(work: Callable[[], None]) -> Refusal | None:
    try:
        work()
    except Refusal as refusal:
        return Refusal(refusal.message, code=refusal.code)
    except Exception:
        traceback.print_exc()
        return Refusal("The server could not start. The cause is above.")
    return None


def stop_with_parent(parent: int) -> None:
    """A killed server must not leave a process that holds its port or its jobs."""

    def watch() -> None:
        while os.getppid() == parent:
            time.sleep(0.25)
        os.kill(os.getpid(), signal.SIGTERM)
        time.sleep(_WORKER_EXIT_SECONDS)
        os._exit(1)

    threading.Thread(target=watch, daemon=True).start()


def _supervise_job_worker(is_stopping: Callable[[], bool]) -> None:
    """Runs jobs in a separate process, so that they do not slow pages. Restarts it until the server stops."""
    # -P: a folder named `runs` where the server was started must not be imported.
    command = [sys.executable, "-P", "-m", "versalist", "worker"]
    while not is_stopping():
        with subprocess.Popen(command, env={**os.environ, PARENT_VARIABLE: str(os.getpid())}) as worker:
            while worker.poll() is None and not is_stopping():
                time.sleep(0.1)
            worker.terminate()
        if not is_stopping():
            time.sleep(1)
