"""What templates may call."""

from collections.abc import Callable, Hashable, MutableMapping
from datetime import date, datetime
from functools import lru_cache
from typing import Any

from flask import Flask, request, url_for
from flask.templating import Environment
from jinja2 import StrictUndefined
from markupsafe import Markup

from secondread.app import wording
from secondread.app.content import canonical, chats, plain
from secondread.app.files import image_marks
from secondread.app.labels.case_view import describe_score
from secondread.app.models import Run
from secondread.app.queues.settings import settings_of
from secondread.app.results.gate import report
from secondread.app.results.gate.case_links import case_links
from secondread.app.runs.segments import Segment
from secondread.app.web.shared import rendering
from secondread.app.web.shared.figures import interval_figure, text_anchor
from secondread.app.web.shared.image_addresses import image_url


class Templates(Environment):
    def make_globals(self, d: MutableMapping[str, Any] | None) -> MutableMapping[str, Any]:
        """Jinja's own `ChainMap` is walked in Python for every import and include."""
        return super().make_globals(d) if d else self.globals


@lru_cache(maxsize=2048)
def moment(time: date | None) -> Markup:
    if time is None:
        return Markup("–")
    day = wording.calendar_day(time)
    if isinstance(time, datetime):
        return Markup(f'<time datetime="{wording.timestamp(time)}">{day}, {time:%H:%M} UTC</time>')
    return Markup(f'<time datetime="{time}">{day}</time>')


def run_url(endpoint: str, of: Run, **values: Any) -> str:
    if values or not request:
        return url_for(endpoint, project=of.project.name, run=of.name, **values)
    return _plain_run_url(endpoint, of.project.name, of.name, request.url)


@lru_cache(maxsize=2048)
def _plain_run_url(endpoint: str, project: str, run: str, _on_page: str) -> str:
    """A list links to each run several times, and a link can depend on the page's own address."""
    return url_for(endpoint, project=project, run=run)


@lru_cache(maxsize=4096)
def kept(macro: Callable[..., str], *arguments: Hashable) -> str:
    """What a macro that reads nothing but its arguments gives, for a page that calls it often."""
    return macro(*arguments)


def install(app: Flask) -> None:
    jinja = app.jinja_env
    jinja.undefined = StrictUndefined
    jinja.trim_blocks = jinja.lstrip_blocks = True
    jinja.globals.update(
        Budget=rendering.Budget,
        case_links=case_links,
        image_url=image_url,
        demand=report.demand,
        describe_score=describe_score,
        interval_figure=interval_figure,
        kept=kept,
        settings_of=settings_of,
        run_url=run_url,
        text_anchor=text_anchor,
    )
    jinja.filters.update(
        counted=wording.counted,
        duration=wording.duration,
        excerpt=plain.excerpt,
        figure=wording.figure,
        level=wording.level,
        rubric=rendering.rubric,
        moment=moment,
        number="{:,}".format,
        percent=wording.percent,
        segment_name=lambda where: Segment.of(where).name,
        span=report.span,
    )
    jinja.filters.update(
        digests_in=image_marks.digests_in,
        gist=rendering.gist,
        json_text=rendering.json_text,
        parts_text=plain.parts_text,
        passages_text=plain.passages_text,
        readable=plain.readable,
        split_at_images=image_marks.split_at_images,
        steps_text=plain.steps_text,
        turns_of=chats.turns_of,
        turns_text=plain.turns_text,
        with_images_named=image_marks.with_images_named,
    )
    jinja.tests.update(list_of_texts=canonical.is_list_of_texts, long=rendering.is_long)
