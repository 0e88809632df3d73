"""An image's address, which works only for the viewer to whom a page gave it."""

import hmac

from flask import url_for

from secondread.app.web.shared.context import viewer, workspace


def image_url(digest: str) -> str:
    """For a case that the viewer is being shown. It tells nothing of the run or the case."""
    return url_for("images.show", digest=digest, ticket=ticket_for(digest))


def ticket_for(digest: str) -> str:
    granted = f"image {digest} for {viewer().id}"
    return hmac.new(workspace().secret_key.encode(), granted.encode(), "sha256").hexdigest()[:32]
