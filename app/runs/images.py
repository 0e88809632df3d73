"""The images that a workspace keeps for its runs' cases."""

from collections.abc import Mapping, Sequence

from sqlalchemy import ColumnElement, delete, exists, select
from sqlalchemy.orm import Session

from secondread.app.files.images import Image
from secondread.app.models import CaseImage, Run, StoredImage
from secondread.app.models.bulk import in_chunks, insert_rows, upsert

# Deleting this many holds the write lock about as long as storing a batch of cases does.
FREED_AT_ONCE = 20


def store_images(
    session: Session, run_id: int, held: Sequence[tuple[int, str]], images: Mapping[str, Image]
) -> None:
    """`held` has a position and digest for each mark. One whose image is nowhere is only text."""
    if not held:
        return
    known: set[str] = set()
    for digests in in_chunks({digest for _, digest in held}):
        found = select(StoredImage.digest).where(StoredImage.digest.in_(digests))
        # The lock keeps another run's discard from freeing them before this commits.
        known.update(session.scalars(found.with_for_update(read=True, key_share=True)))
    # In one order, so that two imports of the same images cannot deadlock.
    if new := [vars(images[digest]) for digest in sorted(images.keys() - known)]:
        session.connection().execute(upsert(session, StoredImage).on_conflict_do_nothing(), new)
    known.update(images)
    rows = [(run_id, position, digest) for position, digest in held if digest in known]
    insert_rows(session, CaseImage, ("run_id", "position", "digest"), rows)


def find_image(session: Session, digest: str, run: Run | None = None) -> Image | None:
    wanted = select(StoredImage.media_type, StoredImage.content).filter_by(digest=digest)
    if run:
        wanted = wanted.where(
            exists().where(CaseImage.digest == digest, CaseImage.run_id == run.id)
        )
    found = session.execute(wanted).first()
    return Image(digest, found.media_type, found.content) if found else None


def discard_images(session: Session, run: Run) -> None:
    """Delete the images that only this run holds. It commits in batches."""
    own = CaseImage.run_id == run.id
    held = session.scalars(select(CaseImage.digest).where(own).distinct()).all()
    for digests in in_chunks(held, FREED_AT_ONCE):
        _let_go(session, own, digests)
        session.commit()


def free_images(session: Session, run_id: int, positions: Sequence[int]) -> None:
    """Delete the images that only these cases hold."""
    own = (CaseImage.run_id == run_id) & CaseImage.position.in_(positions)
    for digests in in_chunks(session.scalars(select(CaseImage.digest).where(own)).all()):
        _let_go(session, own, digests)


def _let_go(session: Session, holders: ColumnElement[bool], digests: Sequence[str]) -> None:
    connection = session.connection()
    unheld = ~exists().where(CaseImage.digest == StoredImage.digest)
    connection.execute(delete(CaseImage).where(holders, CaseImage.digest.in_(digests)))
    connection.execute(delete(StoredImage).where(StoredImage.digest.in_(digests), unheld))
