"""Taking the images out of cases, and leaving a mark where each one stood."""

from collections import Counter
from dataclasses import replace
from functools import partial
from typing import Any

import orjson

from secondread.app.errors import Refusal
from secondread.app.files.cells import quoted
from secondread.app.files.image_folders import Folder, NoFolder, NoSuchImage, OutsideFolder
from secondread.app.files.image_marks import ImageMark, digests_in
from secondread.app.files.image_references import (
    Reference,
    is_image_key,
    may_hold_images,
    replace_images,
)
from secondread.app.files.images import BadImage, Image, checked_image, from_data_url
from secondread.app.files.records import CaseRecord
from secondread.app.remedies import remedy
from secondread.app.wording import counted

MAX_CASE_IMAGE_BYTES = 30_000_000
MOST_PROBLEMS = 20

Images = dict[str, Image]

# What a system writes may speak of an image that never was. That is an answer, and no bad file.
_WRITTEN_BY_SYSTEM = ("output", "context", "steps")


class ImageTaker:
    """What cannot be taken stays as it was written, and is told in `problems` or `notes`."""

    def __init__(self, folder: Folder | None = None) -> None:
        self._folder = folder or NoFolder()
        self.problems: list[str] = []
        self._taken = 0
        self._left: Counter[str] = Counter()
        self._examples: dict[str, str] = {}

    def take(self, case: CaseRecord) -> tuple[CaseRecord, Images]:
        """A copy of the case with marks, and its images by digest."""
        images: Images = {}

        def marked(field: str, content: Any, key: str = "") -> Any:
            mark = partial(self._mark, case.id, field, images)
            bare_paths = field not in ("context", "steps")
            return replace_images(content, mark, bare_paths=bare_paths, key=key)

        taken = replace(
            case,
            input=marked("input", case.input),
            output=marked("output", case.output),
            expected=marked("expected", case.expected),
            context=marked("context", case.context),
            steps=marked("steps", case.steps),
        )
        # A table has no other place for the input's image than a column of its own.
        for key in filter(is_image_key, case.metadata):
            column = marked("input", case.metadata[key], key)
            if digests := digests_in(column):
                shown = digests_in(taken.input)
                new = [ImageMark(digest) for digest in digests if digest not in shown]
                taken.input = _with_marks(taken.input, new)
                if "data:" in str(case.metadata[key]):
                    taken.metadata = taken.metadata | {key: column}
        self._taken += len(images)
        return taken, images

    @property
    def notes(self) -> list[str]:
        read = [f"Read {counted(self._taken, 'image')}."] if self._taken else []
        return read + [
            f"Left as text: {counted(count, 'image')}, such as {self._examples[why]}, which {why}."
            for why, count in self._left.items()
        ]

    def raise_if_any(self, filename: str, *advice: str) -> None:
        if self.problems:
            listed = [*self.problems[:MOST_PROBLEMS], *advice]
            raise Refusal(f"{filename} has images that cannot be read.", listed)

    def read(self, reference: Reference) -> Image:
        if reference.is_data:
            return from_data_url(reference.source)
        return checked_image(self._folder.read(reference.source))

    def _mark(self, case_id: str, field: str, images: Images, reference: Reference) -> str | None:
        if reference.is_remote:
            self._leave(reference, "is at a remote address, and is never fetched")
            return None
        try:
            image = self.read(reference)
            others = sum(len(one.content) for one in images.values() if one != image)
            if others + len(image.content) > MAX_CASE_IMAGE_BYTES:
                raise BadImage("takes its case over the limit of 30 MB of images")
        except BadImage as fault:
            if _is_mistake(reference, field, fault):
                self.problems.append(f"case {quoted(case_id)}: {_name(reference)} {fault}")
            # A sentence can end in a file's name.
            elif reference.description or " " not in reference.source:
                self._leave(reference, str(fault))
            return None
        images[image.digest] = image
        return str(ImageMark(image.digest, reference.description))

    def _leave(self, reference: Reference, why: str) -> None:
        self._left[why] += 1
        self._examples.setdefault(why, _name(reference))


def has_images(case: CaseRecord) -> bool:
    """False only if it surely has none."""
    content = (case.input, case.output, case.expected, case.context, case.steps, case.metadata)
    return may_hold_images(orjson.dumps(content).decode())


def how_to_skip_images() -> str:
    how = remedy(command="add --images-as-text", page="tick “Leave images as text”")
    return f"To import the cases without showing their images, {how}."


def _is_mistake(reference: Reference, field: str, fault: BadImage) -> bool:
    if reference.declared:
        return True
    if isinstance(fault, OutsideFolder) or reference.is_data:
        return field not in _WRITTEN_BY_SYSTEM
    return not isinstance(fault, NoSuchImage)


def _name(reference: Reference) -> str:
    return "a data URL" if reference.is_data else quoted(reference.source)


def _with_marks(given: Any, marks: list[ImageMark]) -> Any:
    if not marks:
        return given
    text = "\n\n".join(map(str, marks))
    if isinstance(given, str):
        return f"{given}\n\n{text}"
    if isinstance(given, list) and all(isinstance(turn, dict) and "role" in turn for turn in given):
        return [*given, {"role": "user", "content": text}]
    if isinstance(given, dict) and "image" not in given:
        return given | {"image": text}
    return {"input": given, "image": text}
