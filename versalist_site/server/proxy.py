"""Restores the client's address, scheme and host on a request that came through a reverse proxy."""

from collections.abc import Iterable
from urllib.parse import urlsplit
from wsgiref.types import StartResponse, WSGIApplication, WSGIEnvironment

from django.conf import settings
from django.http.request import split_domain_port
from granian.utils.proxies import wrap_wsgi_with_proxy_headers


def behind_proxy(application: WSGIApplication) -> WSGIApplication:
    if settings.BEHIND_HTTPS:
        application = _at_public_address(application)
    if settings.TRUSTED_PROXIES:
        application = wrap_wsgi_with_proxy_headers(application, settings.TRUSTED_PROXIES)
    return application


def _at_public_address(application: WSGIApplication) -> WSGIApplication:
    """Takes scheme and host from BASE_URL, so that a missing proxy header causes no wrong link or redirect loop."""
    public_host = urlsplit(settings.BASE_URL).netloc

    def handle(request: WSGIEnvironment, respond: StartResponse) -> Iterable[bytes]:
        # "http" is safe to accept from any sender: it only causes a redirect to HTTPS.
        request["wsgi.url_scheme"] = "http" if request.get("HTTP_X_FORWARDED_PROTO") == "http" else "https"
        if split_domain_port(request.get("HTTP_HOST", ""))[0] in settings.ALLOWED_HOSTS:
            request["HTTP_HOST"] = public_host
        return application(request, respond)

    return handle
