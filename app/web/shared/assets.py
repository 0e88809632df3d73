"""Static files, compressed once and cached by browsers until they change."""

import gzip
import mimetypes
from dataclasses import dataclass
from functools import cache
from hashlib import sha256
from pathlib import Path

from flask import Flask, Response, abort, request, url_for

from secondread.app.web.shared.access import Access, allow

FOLDER = Path(__file__).parents[2] / "static"


@dataclass(frozen=True)
class Asset:
    content: bytes
    compressed: bytes
    version: str


@cache
def _assets() -> dict[str, Asset]:
    files = {path: path.read_bytes() for path in FOLDER.rglob("*") if path.is_file()}
    return {
        path.relative_to(FOLDER).as_posix(): Asset(
            content, gzip.compress(content), sha256(content).hexdigest()[:10]
        )
        for path, content in files.items()
    }


def asset_url(filename: str) -> str:
    return url_for("static", filename=filename, v=_assets()[filename].version)


@allow(Access.ANYONE)
def static(filename: str) -> Response:
    asset = _assets().get(filename) or abort(404)
    response = Response(asset.content, mimetype=mimetypes.guess_type(filename)[0] or "text/plain")
    if request.accept_encodings["gzip"]:
        response.set_data(asset.compressed)
        response.content_encoding = "gzip"
    response.headers["Vary"] = "Accept-Encoding"
    response.headers["Cache-Control"] = "public, max-age=31536000, immutable"
    return response


def install(app: Flask) -> None:
    app.add_url_rule("/static/<path:filename>", view_func=static)
    app.jinja_env.globals["asset_url"] = asset_url
