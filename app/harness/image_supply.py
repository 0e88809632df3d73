"""The images of a harness's cases: in the data set's folder, in answers, or in a stored run."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any

from secondread.app.files.case_images import Images, ImageTaker, has_images
from secondread.app.files.image_folders import Folder
from secondread.app.files.image_marks import ImageMark, digests_in, replace_marks
from secondread.app.files.image_references import Reference, replace_sources
from secondread.app.files.images import BadImage, Image
from secondread.app.files.records import CaseRecord


@dataclass(frozen=True)
class ImageSupply:
    """Files are read case by case, so that a data set's images are never all in memory."""

    folder: Folder | None = None
    # Fetches an image of a stored run by its digest. It blocks.
    stored: Callable[[str], Image | None] = lambda _: None

    def as_asked(self, stored: CaseRecord, in_dataset: CaseRecord | None) -> CaseRecord:
        """A stored case with the input that its system was given, in place of marks.

        That is the data set's, if it is still the same. Otherwise each image is a data URL.
        """
        if in_dataset and ImageTaker(self.folder).take(in_dataset)[0].input == stored.input:
            return replace(stored, input=in_dataset.input)
        found = filter(None, map(self.stored, digests_in(stored.input)))
        return replace(stored, input=_embedded(stored.input, {one.digest: one for one in found}))

    def for_service(self, content: Any) -> Any:
        """With data URLs for paths, which mean nothing on another machine."""

        def data_url(reference: Reference) -> str | None:
            try:
                return ImageTaker(self.folder).read(reference).data_url
            except BadImage:
                return None

        return replace_sources(content, data_url)

    def for_store(self, case: CaseRecord) -> CaseRecord:
        """With each image as a data URL, which a workspace anywhere can store."""
        if not has_images(case):
            return case
        taken, images = ImageTaker(self.folder).take(case)
        return replace(
            taken,
            input=_embedded(taken.input, images),
            output=_embedded(taken.output, images),
            expected=_embedded(taken.expected, images),
            context=_embedded(taken.context, images),
            steps=_embedded(taken.steps, images),
        )

    def for_judge(self, case: CaseRecord) -> tuple[CaseRecord, Images]:
        """The case with marks, and their images."""
        taken, images = ImageTaker(self.folder).take(case)
        shown = (taken.input, taken.context, taken.steps, taken.expected, taken.output)
        found = (images.get(digest) or self.stored(digest) for digest in digests_in(shown))
        return taken, {image.digest: image for image in found if image}


def _embedded(content: Any, images: Images) -> Any:
    def as_markdown(mark: ImageMark) -> str:
        image = images.get(mark.digest)
        return f"![{mark.description}]({image.data_url})" if image else str(mark)

    return replace_marks(content, as_markdown)
