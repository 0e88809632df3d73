"""The cases that a system is asked to answer."""

from collections.abc import Sequence
from hashlib import sha256

import orjson

from secondread.app.errors import Refusal
from secondread.app.files.ambiguity import offering_no_options
from secondread.app.files.case_images import ImageTaker, has_images
from secondread.app.files.case_parts import as_passages
from secondread.app.files.image_folders import DiskFolder
from secondread.app.files.records import SAVED_CONTEXT, CaseRecord
from secondread.app.files.runs import ImportOptions, UnmappedColumns, read_runs
from secondread.app.files.sources import opened
from secondread.app.harness.config import AnyEvaluator, DatasetSettings, MatchSettings
from secondread.app.harness.image_supply import ImageSupply
from secondread.app.harness.setups import Setup, digest


def read_dataset(setup: Setup) -> list[CaseRecord]:
    """Read the cases to run. Any answers and scores in the file are left behind."""
    settings = setup.config.dataset
    if settings is None:
        raise Refusal(f"{setup.path} names no dataset. Add one, such as 'dataset: cases.jsonl'.")
    path = setup.locate(settings.file)
    options = ImportOptions(dataset=True, encoding=settings.encoding, mapping=settings.columns)
    with opened(path) as stream, offering_no_options():
        try:
            runs = read_runs(stream, str(path), options, as_metadata=("context", "steps"))
        except UnmappedColumns as error:
            remedy = f"Name them in {setup.path}: {DatasetSettings.EXAMPLE}"
            raise Refusal(error.message, [remedy]) from error
        return [_to_ask(case) for case in runs[0].cases]


def _to_ask(case: CaseRecord) -> CaseRecord:
    metadata = dict(case.metadata)
    saved = metadata.pop(SAVED_CONTEXT, None)
    return CaseRecord(
        case.id,
        case.input,
        expected=case.expected,
        metadata=metadata,
        group=case.group,
        context=case.context or as_passages(saved),
    )


def dataset_images(setup: Setup) -> ImageSupply:
    assert setup.config.dataset
    return ImageSupply(DiskFolder(setup.locate(setup.config.dataset.file).parent))


def images_digest(setup: Setup, cases: Sequence[CaseRecord]) -> str | None:
    """Of the data set's images, if it has any. A bad one is refused here, before any call."""
    assert setup.config.dataset
    taker = ImageTaker(setup.images.folder)
    held = {case.id: list(taker.take(case)[1]) for case in cases if has_images(case)}
    taker.raise_if_any(setup.config.dataset.file)
    return digest(held) if any(held.values()) else None


def check_scorable(cases: Sequence[CaseRecord], evaluators: Sequence[AnyEvaluator]) -> None:
    for each in evaluators:
        compares = isinstance(each, MatchSettings) and each.value is None
        if compares and all(case.expected is None for case in cases):
            raise Refusal(
                f"'{each.criterion}' compares answers with the expected ones, and no case has an"
                " 'expected'. Add them, or give the evaluator a 'value'."
            )


def dataset_digest(cases: Sequence[CaseRecord]) -> str:
    whole = sha256()
    for case in sorted(cases, key=lambda case: case.id):
        content = [case.id, case.input, case.expected, case.metadata]
        if case.context:
            content.append(case.context)
        whole.update(orjson.dumps(content, option=orjson.OPT_SORT_KEYS))
    return whole.hexdigest()[:12]
