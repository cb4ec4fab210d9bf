"""A page's forms as a browser's tab holds them, to be sent later."""

import html
import re
from html.parser import HTMLParser

CONFLICT = "changed while you were editing"


class Tab:
    def __init__(self, caller, path, attributes):
        self.caller, self.path = caller, attributes.get("action") or path
        # What would be sent, and the values of the boxes that are not ticked.
        self.values, self.boxes, self.is_typed_into = {}, {}, False

    def __getitem__(self, name):
        return self.values[name][-1]

    def save(self, **typed):
        """None unticks a box."""
        values = {name: value for name, value in (self.values | typed).items() if value is not None}
        return self.caller.submit(self.path, **values)

    def refused(self, **typed):
        """The same tab after a save that was turned down, with its text in `words`."""
        reply = self.save(**typed)
        assert reply.status_code == 200, reply.status_code
        (tab,) = [each for each in tabs_in(self.caller, self.path, reply.text) if self._is_like(each)]
        tab.words, tab.errors = words_of(reply), reply.context["form"].errors
        return tab

    def _is_like(self, other):
        return other.path == self.path and other.is_typed_into

    def replace(self):
        return self.save(opened=[*self.values["opened"], self.boxes["opened"]])


class _Parser(HTMLParser):
    def __init__(self, caller, path):
        super().__init__()
        self.caller, self.path, self.tabs, self.tab, self.open, self.in_template = caller, path, [], None, None, False

    def handle_starttag(self, tag, pairs):
        attributes = dict(pairs)
        name, kind = attributes.get("name"), attributes.get("type")
        self.in_template |= tag == "template"
        if tag == "form" and attributes.get("method") == "post":
            self.tab = Tab(self.caller, self.path, attributes)
            self.tabs.append(self.tab)
        elif not self.tab or self.in_template or "disabled" in attributes or kind == "file":
            return
        elif tag == "option" and self.open:
            if "selected" in attributes or self.open not in self.tab.values:
                self.tab.values[self.open] = [attributes["value"]]
        elif tag in ("input", "select", "textarea"):
            self.tab.is_typed_into |= kind != "hidden"
            self.open = None if tag == "input" else name
            if kind in ("checkbox", "radio") and "checked" not in attributes:
                self.tab.boxes[name] = attributes.get("value", "on")
            elif tag != "select":
                self.tab.values.setdefault(name, []).append(attributes.get("value", "on" if kind == "checkbox" else ""))

    def handle_data(self, text):
        if self.open and self.lasttag == "textarea":
            self.tab.values[self.open] = [text.removeprefix("\n").replace("\r\n", "\n").replace("\n", "\r\n")]

    def handle_endtag(self, tag):
        self.in_template &= tag != "template"
        self.open = None if tag in ("select", "textarea") else self.open
        self.tab = None if tag == "form" else self.tab


def tabs_in(caller, path, text):
    parser = _Parser(caller, path)
    parser.feed(text)
    return parser.tabs


def open_tab(caller, path, action=None):
    tabs = tabs_in(caller, path, caller.get(path).text)
    return next(tab for tab in tabs if tab.is_typed_into and tab.path == (action or path))


def words_of(reply):
    return " ".join(html.unescape(re.sub(r"<[^>]*>", "", reply.text)).split())
