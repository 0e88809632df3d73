"""The ways in which people and tools write an image into a case."""

import re
from collections.abc import Callable
from typing import Any, NamedTuple
from urllib.parse import unquote

from secondread.app.files.part_layouts import GEMINI_BOOKKEEPING, is_tool_part

_SUFFIXES = (".png", ".jpg", ".jpeg", ".webp", ".gif")
_MAX_PATH_CHARACTERS = 1_000
_IMAGE_KEY = re.compile(r"(image|img)s?[ _-]?(path|file|url)?s?[ _-]?\d*", re.IGNORECASE)
_DATA_URL = re.compile(r"data:image/[\w.+-]+(;[\w=-]+)*;base64,[\w+/=\s]*", re.ASCII)
# Code is matched only to be passed over: an image in it is an example of Markdown.
_MARKDOWN = re.compile(
    r"```.*?```|`[^`\n]+`"
    r"|!\[(?P<description>[^\[\]\n]*)\]\( *(?P<source><[^<>\n]+>|[^()\[\n\"]+)(\"[^\"\n]*\" *)?\)",
    re.DOTALL,
)
_PART_TYPES = ("image", "image_url", "input_image", "output_image")
_FILE_TYPES = ("file", "media", "image-data", "file-data")
_GEMINI_FILES = ("inlineData", "inline_data", "fileData", "file_data")
_MEDIA_TYPE_KEYS = ("mediaType", "mimeType", "mime_type")
# How a PNG, a JPEG, a GIF and a WebP begin in base64.
_BASE64_STARTS = ("iVBORw0KGgo", "/9j/", "R0lGOD", "UklGR")
_SOURCE_KEYS = ("image_url", "image", "source", "url", "uri", "path")


class Reference(NamedTuple):
    # A data URL, a path or a remote address.
    source: str
    description: str = ""
    # True where it can only mean an image. Prose may just speak of a file.
    declared: bool = False

    @property
    def is_data(self) -> bool:
        return self.source.startswith("data:")

    @property
    def is_remote(self) -> bool:
        return not self.is_data and ("://" in self.source or self.source.startswith("//"))


# Gives the text that takes a reference's place, or None to leave it as it is.
Replace = Callable[[Reference], str | None]


def may_hold_images(json: str) -> bool:
    """A quick look at some content's JSON, which spares most cases the full search."""
    text = json.lower()
    if "image" in text:
        return True
    return "." in text and (".png" in text or ".jp" in text or ".webp" in text or ".gif" in text)


def replace_images(content: Any, replace: Replace, *, bare_paths: bool, key: str = "") -> Any:
    """A copy of some JSON. With `bare_paths`, a text that is only a path counts as an image."""
    if isinstance(content, str):
        return _in_text(content, replace, bare_paths, key)
    if isinstance(content, list):
        return [replace_images(one, replace, bare_paths=bare_paths, key=key) for one in content]
    if not isinstance(content, dict):
        return content
    if source := _source_of_part(content):
        text = replace(Reference(source, declared=True))
        return content if text is None else {"type": "text", "text": text}
    # A tool call's arguments name files, and the names are what the reviewer needs to see.
    is_call = "arguments" in content or content.get("type") in ("tool_use", "tool_result")
    if is_call or is_tool_part(content) or content.get("role") == "tool":
        bare_paths = False
    return {
        name: replace_images(value, replace, bare_paths=bare_paths, key=name)
        for name, value in content.items()
    }


def replace_sources(content: Any, replace: Replace) -> Any:
    """A copy in which each image keeps its form, and `replace` gives its new source."""
    if isinstance(content, list):
        return [replace_sources(one, replace) for one in content]
    if isinstance(content, dict):
        return {name: replace_sources(value, replace) for name, value in content.items()}
    if not isinstance(content, str):
        return content

    def as_markdown(reference: Reference) -> str | None:
        source = replace(reference)
        return source and f"![{reference.description}]({source})"

    whole = replace(Reference(content)) if _is_path(content) else None
    return whole or _in_markdown(content, as_markdown)


def is_image_key(key: str) -> bool:
    return _IMAGE_KEY.fullmatch(key) is not None


def _in_text(text: str, replace: Replace, bare_paths: bool, key: str) -> str:
    whole = text.strip()
    if _DATA_URL.fullmatch(whole):
        return replace(Reference(whole, declared=True)) or text
    if bare_paths and _is_path(whole):
        return replace(Reference(whole, declared=is_image_key(key))) or text
    return _in_markdown(text, replace)


def _in_markdown(text: str, replace: Replace) -> str:
    def one(found: re.Match[str]) -> str:
        source = (found["source"] or "").strip("<> ")
        if _is_path(source):
            source = unquote(source).replace("\0", "")
        elif not source.startswith(("data:image/", "http://", "https://")):
            return found[0]
        return replace(Reference(source, found["description"])) or found[0]

    return _MARKDOWN.sub(one, text) if "![" in text else text


def _is_path(text: str) -> bool:
    is_short = len(text) <= _MAX_PATH_CHARACTERS
    return is_short and text.lower().endswith(_SUFFIXES) and text.isprintable() and "![" not in text


def _source_of_part(part: dict[str, Any]) -> str | None:
    """Of a part of a message, as a provider, OpenTelemetry, MCP or the Vercel AI SDK writes it."""
    if source := _source_of_file(part):
        return source
    is_image = part.get("type") in _PART_TYPES or (
        part.get("type") in ("blob", "uri") and part.get("modality") == "image"
    )
    source = _source(part) if is_image else None
    # Other JSON has a "type" of "image" too, such as a list of attachments or of search results.
    if source and not source.startswith("data:") and part.get("type") == "image":
        is_plain = part.keys() <= {"type", "detail", "internal", "cache_control", *_SOURCE_KEYS}
        return source if is_plain and (_is_path(source) or "://" in source) else None
    return source


def _source_of_file(part: dict[str, Any]) -> str | None:
    """Gemini and the Vercel AI SDK attach any file alike, and its media type tells an image."""
    if part.get("type") == "image" and str(part.get("image")).startswith(_BASE64_STARTS):
        return f"data:;base64,{part['image']}"
    is_file = part.get("type") in _FILE_TYPES
    file = part if is_file else next(filter(None, map(part.get, _GEMINI_FILES)), None)
    if not isinstance(file, dict) or not (is_file or _holds_only_a_file(part)):
        return None
    if not any(str(file.get(key)).startswith("image/") for key in _MEDIA_TYPE_KEYS):
        return None
    for key in ("data", "url", "fileUri", "file_uri"):
        if isinstance(source := file.get(key), str):
            if source.startswith("data:") or "://" in source:
                return source
            return f"data:;base64,{source}" if key == "data" else None
    return None


def _holds_only_a_file(part: dict[str, Any]) -> bool:
    """A mark takes the place of the whole object, so it must say nothing else."""
    others = {key for key, value in part.items() if value is not None} - set(_GEMINI_FILES)
    return others <= GEMINI_BOOKKEEPING


def _source(node: Any) -> str | None:
    if not isinstance(node, dict):
        return node if isinstance(node, str) else None
    data = node.get("content" if node.get("type") == "blob" else "data")
    if isinstance(data, str):
        return data if data.startswith("data:") else f"data:;base64,{data}"
    return next(filter(None, (_source(node.get(key)) for key in _SOURCE_KEYS)), None)
