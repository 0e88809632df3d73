"""An image's bytes, checked to be what a browser and a judge can read."""

import warnings
from base64 import b64decode, b64encode
from dataclasses import dataclass
from hashlib import sha256
from io import BytesIO

MAX_IMAGE_BYTES = 10_000_000
MAX_PIXELS = 50_000_000

_FORMATS = ("PNG", "JPEG", "WEBP", "GIF")
_TOO_MANY_PIXELS = "is over the limit of 50 million pixels"


class BadImage(ValueError):
    """Its message completes a sentence that starts with the image's name."""


@dataclass(frozen=True)
class Image:
    digest: str
    media_type: str
    content: bytes

    @property
    def base64(self) -> str:
        return b64encode(self.content).decode()

    @property
    def data_url(self) -> str:
        return f"data:{self.media_type};base64,{self.base64}"


def checked_image(content: bytes) -> Image:
    if len(content) > MAX_IMAGE_BYTES:
        raise BadImage("is over the limit of 10 MB")
    return Image(sha256(content).hexdigest(), _media_type(content), content)


def from_data_url(url: str) -> Image:
    """The type is read from the bytes, as the one that a URL states is often wrong."""
    try:
        # Gemini's Python library saves bytes in the alphabet that is safe in URLs.
        content = b64decode(url.partition(",")[2] + "==", altchars="-_")
    except ValueError as error:
        raise BadImage("is not whole base64") from error
    return checked_image(content)


def _media_type(content: bytes) -> str:
    # Pillow is slow to import, and most runs have no image.
    from PIL import Image as pillow
    from PIL import UnidentifiedImageError

    try:
        with warnings.catch_warnings(action="ignore"):
            picture = pillow.open(BytesIO(content), formats=_FORMATS)
        if picture.width * picture.height > MAX_PIXELS:
            raise BadImage(_TOO_MANY_PIXELS)
        if picture.format == "PNG":
            picture.verify()
        else:
            # Only decoding shows that these are whole, and a JPEG decodes quickly at a small size.
            picture.draft(None, (1, 1))
            picture.load()
    except BadImage:
        raise
    except pillow.DecompressionBombError as error:
        raise BadImage(_TOO_MANY_PIXELS) from error
    except UnidentifiedImageError as error:
        raise BadImage("is not a PNG, JPEG, WebP or GIF") from error
    except (OSError, SyntaxError, ValueError, EOFError, IndexError) as error:
        raise BadImage("is damaged or cut short") from error
    # A phone's JPEG with a second picture in it is an MPO to Pillow.
    return "image/jpeg" if picture.format == "MPO" else f"image/{picture.format}".lower()
