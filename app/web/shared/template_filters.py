"""What templates may call."""

from datetime import date, datetime
from typing import Any

from flask import Flask, url_for
from jinja2 import StrictUndefined
from markdown_it import MarkdownIt
from markupsafe import Markup

from secondread.app import content, wording
from secondread.app.labels.case_view import describe_score
from secondread.app.models import Run
from secondread.app.queues.settings import settings_of
from secondread.app.results.gate import report
from secondread.app.web.shared.figures import interval_figure

# Longer text is shown as it is: nobody reads it as prose, and parsing it would hold up the page.
MAX_MARKDOWN_LENGTH = 50_000

# With images off, one is shown as a link to it, and never fetched. Link definitions are left as
# text, because Markdown would hide them from the reviewer.
_markdown = MarkdownIt("commonmark", {"html": False, "breaks": True})
_markdown.enable(["table", "strikethrough"]).disable(["image", "reference"])


def _open_cell(_renderer: Any, tokens: Any, index: int, _options: Any, _env: Any) -> str:
    """Alignment would be an inline style, which the page's policy forbids."""
    return f"<{tokens[index].tag}>"


def _open_link(renderer: Any, tokens: Any, index: int, options: Any, env: Any) -> str:
    tokens[index].attrs.update(target="_blank", rel="noopener noreferrer nofollow")
    return str(renderer.renderToken(tokens, index, options, env))


_markdown.add_render_rule("th_open", _open_cell)
_markdown.add_render_rule("td_open", _open_cell)
_markdown.add_render_rule("link_open", _open_link)


def markdown(text: str) -> Markup:
    if len(text) > MAX_MARKDOWN_LENGTH:
        return Markup("<pre>{}</pre>").format(text)
    return Markup(_markdown.render(text))


def excerpt(value: Any, length: int = 140) -> str:
    messages = content.as_messages(value) if not isinstance(value, str | None) else []
    text = messages[-1][1] if messages else content.as_text(value)
    text = " ".join(text[: length * 4].split()) + ("…" if len(text) > length * 4 else "")
    return text if len(text) <= length else text[:length].rstrip() + "…"


def moment(time: date | None) -> Markup:
    if time is None:
        return Markup("–")
    day = wording.calendar_day(time)
    if isinstance(time, datetime):
        return Markup(f'<time datetime="{time:%Y-%m-%dT%H:%M:%S}Z">{day}, {time:%H:%M} UTC</time>')
    return Markup(f'<time datetime="{time}">{day}</time>')


def run_url(endpoint: str, of: Run, **values: Any) -> str:
    return url_for(endpoint, project=of.project.name, run=of.name, **values)


def install(app: Flask) -> None:
    jinja = app.jinja_env
    jinja.undefined = StrictUndefined
    jinja.trim_blocks = jinja.lstrip_blocks = True
    jinja.globals.update(
        demand=report.demand,
        describe_score=describe_score,
        interval_figure=interval_figure,
        settings_of=settings_of,
        run_url=run_url,
    )
    jinja.filters.update(
        as_messages=content.as_messages,
        as_text=content.as_text,
        counted=wording.counted,
        duration=wording.duration,
        excerpt=excerpt,
        figure=report.figure,
        level=wording.level,
        markdown=markdown,
        moment=moment,
        number="{:,}".format,
        percent=wording.percent,
        span=report.span,
    )
    jinja.tests["list_of_texts"] = content.is_list_of_texts
