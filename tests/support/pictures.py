"""Small synthetic images."""

from base64 import b64encode
from hashlib import sha256
from io import BytesIO

from PIL import Image


def picture(colour="red", kind="PNG", size=(8, 8), mode="RGB"):
    stream = BytesIO()
    Image.new(mode, size, colour).save(stream, kind)
    return stream.getvalue()


def data_url(content, media_type="image/png"):
    return f"data:{media_type};base64,{b64encode(content).decode()}"


def mark(content, description=""):
    return f"![{description}](image:{sha256(content).hexdigest()})"
