"""Markdown, rendered only where the result still says all that the text does."""

import re
from collections.abc import Iterator, Sequence
from typing import Any
from unicodedata import east_asian_width

from markdown_it import MarkdownIt
from markdown_it.rules_inline import StateInline, emphasis
from markdown_it.token import Token
from markupsafe import Markup, escape

# All that can start some markup. Text with none of it needs no parser.
MARKUP = re.compile(r"[*`|\[<]|~~|^[ \t]*(?:[-+#>=_~]|\d+[.)])|^(?: {4}|\t)", re.MULTILINE)
_NOT_A_LETTER = re.compile(r"[\W_]+")
# Indented or aligned text, whose spaces HTML would close up.
_SPACED = re.compile(r"\n(?: {2}|\t)|\S(?: {3,}|\t)\S")
_WEB_ADDRESS = re.compile("https?://|mailto:", re.IGNORECASE)


def _is_in_word(character: str) -> bool:
    """Chinese and Japanese put no spaces around emphasis."""
    return character.isalnum() and east_asian_width(character) != "W"


def _emphasis(state: StateInline, silent: bool) -> bool:
    """Only stars around words: those of 2*3*4 and src/*.py stay, as do all underscores."""
    start = state.pos
    known = len(state.delimiters)
    if state.src[start] != "*" or not emphasis.tokenize(state, silent):
        return False
    before = state.src[start - 1] if start else " "
    after = state.src[state.pos : state.pos + 1] or " "
    for star in state.delimiters[known:]:
        star.open &= not (_is_in_word(before) or before in ")]/\\" or after in "./")
        star.close &= not (_is_in_word(after) or after == "(" or before in "/\\")
    return True


def _open_cell(_renderer: Any, tokens: Any, index: int, _options: Any, _env: Any) -> str:
    """Alignment would be an inline style, which the page's policy forbids."""
    return f"<{tokens[index].tag}>"


def _open_item(_renderer: Any, tokens: Any, index: int, _options: Any, _env: Any) -> str:
    number = tokens[index].info
    return f'<li value="{int(number)}">' if number else "<li>"


def _open_link(renderer: Any, tokens: Any, index: int, options: Any, env: Any) -> str:
    link = tokens[index]
    env["address"] = "" if link.markup == "autolink" else link.attrs["href"]
    link.attrs.update(target="_blank", rel="noopener noreferrer nofollow")
    return str(renderer.renderToken(tokens, index, options, env))


def _close_link(_renderer: Any, _tokens: Any, _index: int, _options: Any, env: Any) -> str:
    """Where a link leads is part of the answer."""
    return f"</a> <small>({escape(env['address'])})</small>" if env["address"] else "</a>"


def _fence(_renderer: Any, tokens: Any, index: int, _options: Any, _env: Any) -> str:
    fence = tokens[index]
    language = f"<small>{escape(fence.info)}</small>" if fence.info else ""
    return f"<pre>{language}<code>{escape(fence.content)}</code></pre>"


class _Parser(MarkdownIt):
    def validateLink(self, url: str) -> bool:
        """`rows[0](x)` is no link."""
        return bool(_WEB_ADDRESS.match(url))


# With images off, one is shown as a link to it, and never fetched. Link definitions, backslashes
# and entities are left as text, because Markdown would hide them from the reviewer.
_parser = _Parser("commonmark", {"html": False, "breaks": True})
_parser.enable(["table", "strikethrough"]).disable(["image", "reference", "escape", "entity"])
_parser.inline.ruler.at("emphasis", _emphasis)
_parser.add_render_rule("th_open", _open_cell)
_parser.add_render_rule("td_open", _open_cell)
_parser.add_render_rule("list_item_open", _open_item)
_parser.add_render_rule("link_open", _open_link)
_parser.add_render_rule("link_close", _close_link)
_parser.add_render_rule("fence", _fence)


def rendered(text: str) -> Markup | None:
    """Markdown as safe HTML.

    None where something would be lost, so that the text is shown as it was written.
    """
    tokens = _parser.parse(text)
    if any(map(_changes_meaning, tokens, tokens[2:] + tokens[-2:])):
        return None
    if _letters("".join(_shown(tokens))) < _letters(text):
        return None
    return Markup(_parser.renderer.render(tokens, _parser.options, {}))


def _changes_meaning(token: Token, inside: Token) -> bool:
    """`inside` is the text of the first paragraph, if the token opens a quotation or an item."""
    if token.type == "blockquote_open":
        return inside.type != "inline" or bool(re.match(r"=|-?\d", inside.content))
    if token.type == "list_item_open":
        is_empty = inside.type != "inline" and not token.info
        return token.markup == "+" or token.info.startswith("0") or (is_empty and not inside.level)
    return token.type == "inline" and bool(_SPACED.search(token.content))


def _shown(tokens: Sequence[Token]) -> Iterator[str]:
    for token in tokens:
        if token.type == "inline":
            yield from _shown(token.children or ())
        elif token.markup != "autolink":
            yield from (token.content, token.info, str(token.attrs.get("href", "")))


def _letters(text: str) -> int:
    return len(_NOT_A_LETTER.sub("", text))
