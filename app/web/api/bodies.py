"""Reading an API request's body: JSON, or a form with a file."""

import re
from typing import BinaryIO, cast

import orjson
from flask import request
from werkzeug.exceptions import RequestEntityTooLarge

from secondread.app.errors import Refusal
from secondread.app.files.json_records import has_too_many_parts
from secondread.app.files.settings import Model, validate
from secondread.app.limits import MAX_JSON_BYTES

# The escape for NUL, unless its backslash is itself escaped.
_NUL = re.compile(rb"(?<!\\)(?:\\\\)*\\u0000")


class BodyTooLarge(Refusal):
    http_status = 413


def json_body(model: type[Model]) -> Model:
    request.max_content_length = MAX_JSON_BYTES
    try:
        data = request.get_data()
    except RequestEntityTooLarge as error:
        raise BodyTooLarge("That is too large: the limit for a JSON body is 50 MB.") from error
    if has_too_many_parts(data.decode(errors="replace")):
        raise BodyTooLarge("That is too large: a JSON body may have a million objects and lists.")
    try:
        content = orjson.loads(data)
    except orjson.JSONDecodeError as error:
        raise Refusal(f"The request's body is not JSON: {error}.") from error
    if _NUL.search(data):
        raise Refusal("The request's body holds a NUL character, which cannot be stored.")
    if not isinstance(content, dict):
        raise Refusal("The request's body must be a JSON object.")
    return validate(model, content, "The request's body")


def file_and_fields(model: type[Model]) -> tuple[BinaryIO, str, Model]:
    """A multipart form's file, that file's name, and the form's other fields."""
    file = request.files.get("file")
    if file is None:
        raise Refusal("Send the file as the multipart field `file`.")
    # The model has a `file` only so that the API's description shows it.
    fields = validate(model, {**request.form.to_dict(), "file": b""}, "The request")
    return cast(BinaryIO, file.stream), file.filename or "", fields
