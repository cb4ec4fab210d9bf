"""Finds what a page offers, and walks a site by its links."""

from collections import Counter
from contextlib import contextmanager
from dataclasses import dataclass, field
from html.parser import HTMLParser
from urllib.parse import parse_qs, urljoin, urlsplit

from django.db import transaction
from django.urls import resolve


@dataclass(frozen=True)
class Offer:
    """A link, a fragment that the page loads, or one button of a form with the values that it would send."""

    method: str
    address: str
    page: str = field(compare=False)
    button: str = ""
    values: dict = field(default_factory=dict, compare=False)

    @property
    def kind(self):
        """Offers of one kind differ only in their subject."""
        parts = urlsplit(self.address)
        query = {name: value[0] if name == "tab" else "" for name, value in parse_qs(parts.query).items()}
        return self.method, resolve(parts.path).route, self.button, *sorted(query.items())

    def take(self, caller):
        """Call it within `undone`."""
        send = caller.client.post if self.method == "POST" else caller.client.get
        return send(self.address, self.values or None)

    def __str__(self):
        return f"{self.method} {self.address} {self.button} on {self.page}"


@contextmanager
def undone():
    with transaction.atomic():
        yield
        transaction.set_rollback(True)


class _Page(HTMLParser):
    def __init__(self, address, text):
        super().__init__()
        self.address, self.offers, self._form, self._select = address, [], None, None
        self.feed(text)

    def _offer(self, method, target, button="", values=None):
        address = urljoin(self.address, target).partition("#")[0]
        if address.startswith("/") and not address.startswith("/static/"):
            self.offers.append(Offer(method, address, self.address, button, values or {}))

    def handle_starttag(self, tag, attributes):
        has = {name: value or "" for name, value in attributes}
        if "disabled" in has:
            return
        if link := has.get("hx-get") or (tag == "a" and has.get("href")):
            self._offer("GET", link)
        if tag == "form":
            self._form, self._values, self._buttons = has, {}, []
        elif self._form is None:
            if "hx-post" in has:
                self._offer("POST", has["hx-post"])
        elif "hx-post" in has:
            self._buttons.append({"formaction": has["hx-post"]})
        elif tag == "button" and has.get("type", "submit") == "submit":
            self._buttons.append(has)
        elif tag == "select":
            self._select = has.get("name")
        elif tag == "option" and ("selected" in has or self._select not in self._values):
            self._values[self._select] = has.get("value", "")
        elif tag == "input" and "name" in has and (has.get("type") not in ("checkbox", "radio") or "checked" in has):
            self._values[has["name"]] = has.get("value", "on" if "checked" in has else "")

    def handle_endtag(self, tag):
        if tag == "form":
            method = self._form.get("method", "get").upper()
            for button in self._buttons:
                pressed = {button["name"]: button.get("value", "")} if "name" in button else {}
                target = button.get("formaction") or self._form.get("action", "")
                self._offer(method, target, button.get("name", ""), self._values | pressed)
            self._form = None


def walk(caller, addresses, each_kind=2):
    """Follows links from the addresses, and yields each offer with its reply. It takes only a few of each kind."""
    waiting, replies, taken = [Offer("GET", address, "") for address in addresses], {}, Counter()
    for offer in waiting:
        if offer not in replies:
            if (offer.page and taken[offer.kind] >= each_kind) or "logout" in offer.address:
                continue
            taken[offer.kind] += 1
            with undone():
                reply = replies[offer] = offer.take(caller)
                content = reply.getvalue()
            if reply.status_code == 302 and offer.method == "GET":
                waiting.append(Offer("GET", reply.url, offer.page))
            if reply.status_code == 200 and reply["content-type"].startswith("text/html"):
                waiting += _Page(offer.address, content.decode()).offers
        if offer.page:
            yield offer, replies[offer]
