"""Files kept in the database, so that any host can serve them. Each piece is its own commit."""

from collections.abc import Iterator
from contextlib import contextmanager
from datetime import timedelta
from hashlib import sha256
from itertools import count
from tempfile import TemporaryFile
from typing import BinaryIO

from sqlalchemy import delete, insert, select, update
from sqlalchemy.orm import Session

from secondread.app import clock
from secondread.app.errors import NotFound
from secondread.app.models import Account, Upload, UploadChunk

CHUNK_BYTES = 2**20
PREVIEW_LIFETIME = timedelta(days=1)


def store_upload(
    session: Session, stream: BinaryIO, filename: str, by: Account, queue_id: int | None = None
) -> Upload:
    """Commits. Unless its `committed_at` is set, the file is dropped after a day."""
    old = (Upload.committed_at.is_(None), Upload.created_at < clock.now() - PREVIEW_LIFETIME)
    for upload_id in session.scalars(select(Upload.id).where(*old)).all():
        discard_upload(session, upload_id)
    upload = Upload(queue_id=queue_id, account=by, filename=filename)
    session.add(upload)
    session.commit()
    stream.seek(0)
    digest = sha256()
    for number, content in enumerate(iter(lambda: stream.read(CHUNK_BYTES), b"")):
        digest.update(content)
        session.execute(
            insert(UploadChunk).values(upload_id=upload.id, number=number, content=content)
        )
        session.commit()
    upload.sha256 = digest.hexdigest()
    upload.size = stream.tell()
    session.commit()
    return upload


def copy_upload(session: Session, upload: Upload, stream: BinaryIO) -> None:
    for number in count():
        chunk = select(UploadChunk.content).filter_by(upload_id=upload.id, number=number)
        if (content := session.scalar(chunk)) is None:
            return
        stream.write(content)


@contextmanager
def open_upload(session: Session, upload: Upload) -> Iterator[BinaryIO]:
    if upload.erased:
        raise NotFound("That file is no longer kept. Upload it again.")
    with TemporaryFile() as stream:
        copy_upload(session, upload, stream)
        stream.seek(0)
        yield stream


def discard_upload(session: Session, upload_id: int) -> None:
    """Commits. A file that has been committed stays."""
    pending = (Upload.id == upload_id, Upload.committed_at.is_(None))
    own = UploadChunk.upload_id.in_(select(Upload.id).where(*pending).with_for_update())
    # From here on it cannot be opened, so no file is read with pieces missing.
    session.execute(update(Upload).where(*pending).values(erased=True))
    later = select(UploadChunk.number).where(own, UploadChunk.number > 0)
    for number in session.scalars(later).all():
        session.execute(delete(UploadChunk).where(own, UploadChunk.number == number))
        session.commit()
    session.execute(delete(UploadChunk).where(own))
    session.execute(delete(Upload).where(*pending))
    session.commit()


def erase_upload(session: Session, upload: Upload) -> None:
    """The row of a file whose labels were added stays, with its digest."""
    session.execute(delete(UploadChunk).filter_by(upload_id=upload.id))
    own = Upload.id == upload.id
    session.execute(delete(Upload).where(own, Upload.committed_at.is_(None)))
    session.execute(update(Upload).where(own).values(erased=True))
