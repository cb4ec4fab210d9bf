"""Markdown as HTML that is safe to show. Text that would multiply in size is shown as it was typed."""

import html
import re
from functools import cache

from markdown_it import MarkdownIt

_MAX_GROWTH = 20


def markdown_to_html(source: str) -> str:
    if _table_cells(source) <= len(source):
        parser = _parser()
        tokens = parser.parse(source)
        # Each use of a link that is defined once repeats its address and title.
        links = (inner for token in tokens for inner in token.children or ())
        if sum(len(str(value)) for link in links for value in link.attrs.values()) <= _MAX_GROWTH * len(source):
            return parser.renderer.render(tokens, parser.options, {})
    return f"<pre>{html.escape(source)}</pre>"


def _table_cells(source: str) -> int:
    """An upper bound on the cells that would be rendered, since short rows are padded to the header's width."""
    cells = width = 0
    for line in re.split(r"\r\n?|\n", source):
        if not line.strip(" \t"):
            width = 0
        elif not line.strip(" \t>|:-"):
            width = max(width, line.count("|"))
        cells += width
    return cells


@cache
def _parser() -> MarkdownIt:
    # An image would make the reader's browser call a host that the author chose.
    return MarkdownIt("js-default", {"html": False}).disable("image")
