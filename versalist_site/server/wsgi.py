from collections.abc import Iterable
from wsgiref.types import StartResponse, WSGIApplication, WSGIEnvironment

from django.core.handlers.wsgi import WSGIHandler

from versalist_site.monitoring.logs import log_what_is_uncaught
from versalist_site.server.in_use import mark_in_use
from versalist_site.server.proxy import behind_proxy
from versalist_site.server.startup import load_routes, start_django, watch_peers


def application() -> WSGIApplication:
    start_django()
    mark_in_use()
    log_what_is_uncaught()
    watch_peers()
    load_routes()
    return _with_room_for_frames(behind_proxy(WSGIHandler()))


def _with_room_for_frames(inner: WSGIApplication) -> WSGIApplication:
    """CPython keeps frames in blocks of 16 KB, and maps and unmaps a block for each call that crosses into it.

    A template's loop that sits on such an edge is several times slower. A frame that claims just over 128 KB gets a
    block of 256 KB, whose other half then holds the whole request.
    """

    def call(environ: WSGIEnvironment, start_response: StartResponse) -> Iterable[bytes]:
        return inner(environ, start_response)

    call.__code__ = call.__code__.replace(co_stacksize=16_500)
    return call
