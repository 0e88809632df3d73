"""A Potato project's configuration and data files."""

from collections.abc import Iterator
from pathlib import Path
from typing import Annotated, Any

from pydantic import AliasChoices, BaseModel, BeforeValidator, ConfigDict, Field

from secondread.app.errors import Refusal
from secondread.app.files.ambiguity import offering_no_options
from secondread.app.files.case_checks import CaseChecker
from secondread.app.files.cells import id_text, name_key, quoted
from secondread.app.files.documents import Records, read_records
from secondread.app.files.import_options import ImportOptions
from secondread.app.files.records import CaseRecord
from secondread.app.files.rows import listing
from secondread.app.files.sources import MAX_CASES


class Section(BaseModel):
    """Potato has hundreds of settings. Those with no meaning here are kept, to be listed."""

    model_config = ConfigDict(extra="allow", allow_inf_nan=False, coerce_numbers_to_str=True)

    def unused(self, prefix: str = "") -> Iterator[str]:
        yield from (f"{prefix}{key}" for key in self.model_extra or {})
        for key in type(self).model_fields:
            value = getattr(self, key)
            if isinstance(value, Section):
                yield from value.unused(f"{prefix}{key}.")
            elif isinstance(value, list):
                for index, part in enumerate(value):
                    if isinstance(part, Section):
                        yield from part.unused(f"{prefix}{key}[{index}].")


def _or_key(key: str) -> BeforeValidator:
    def widen(value: Any) -> Any:
        value = str(value).lower() if isinstance(value, bool) else value
        return value if isinstance(value, dict) else {key: value}

    return BeforeValidator(widen)


class DataFile(Section):
    path: str
    encoding: str | None = None


class ItemProperties(Section):
    id_key: str
    text_key: str


class SchemeLabel(Section):
    name: str
    tooltip: str = ""
    key_value: str | None = None


class Scheme(Section):
    annotation_type: str
    name: str = Field(min_length=1)
    description: str = ""
    labels: list[Annotated[SchemeLabel, _or_key("name")]] | None = None
    size: int | None = None
    min_label: str = ""
    max_label: str = ""
    min_value: float | None = Field(None, validation_alias=AliasChoices("min_value", "min"))
    max_value: float | None = Field(None, validation_alias=AliasChoices("max_value", "max"))
    step: float | None = None


class Users(Section):
    allow_all_users: bool = False
    users: list[str] | None = None


class PotatoAdjudication(Section):
    enabled: Any = None
    adjudicator_users: list[str] = Field(default_factory=list)
    min_annotations: Any = None
    agreement_threshold: Any = None


class PotatoConfig(Section):
    annotation_task_name: str | None = None
    annotation_instructions: str = ""
    task_dir: str = "."
    data_files: list[Annotated[DataFile, _or_key("path")]] = Field(min_length=1)
    item_properties: ItemProperties
    annotation_schemes: list[Scheme] = Field(min_length=1)
    user_config: Users | None = None
    adjudication: PotatoAdjudication | None = None
    # A queue takes these under the same names, and checks them.
    num_annotators_per_item: Any = None
    max_annotations_per_item: Any = None
    per_annotator_quota: Any = None
    max_annotations_per_user: Any = None
    user_roles: Any = None
    random_seed: Any = None


def read_items(config: PotatoConfig, folder: Path, stratify_by: str | None) -> Iterator[CaseRecord]:
    """The items of every data file. `folder` holds the configuration."""
    keys = config.item_properties
    file_of: dict[str, str] = {}
    for entry in config.data_files:
        path = folder / config.task_dir / entry.path
        try:
            stream = path.open("rb")
        except (OSError, ValueError) as error:
            cause = getattr(error, "strerror", error)
            raise Refusal(f"data_files: {path} cannot be read: {cause}.") from error
        with stream, offering_no_options():
            expect = [keys.id_key, keys.text_key]
            records = read_records(stream, entry.path, expect=expect, encoding=entry.encoding)
            yield from _cases(records, keys, stratify_by, file_of)
        if len(file_of) > MAX_CASES:
            raise Refusal("data_files: together they are over the limit of a million cases.")


def _cases(
    records: Records, keys: ItemProperties, stratify_by: str | None, file_of: dict[str, str]
) -> Iterator[CaseRecord]:
    problems = records.problems
    id_column = _required(records, "id_key", keys.id_key)
    text_column = _required(records, "text_key", keys.text_key)
    respelled = {_column(records, stratify_by): stratify_by} if stratify_by else {}
    checker = CaseChecker(ImportOptions(dataset=True), problems)
    own = []
    for row, record in records.rows:
        if records.is_table:
            record = {column: cell for column, cell in record.items() if cell != ""}
        try:
            key = id_text(record.get(id_column))
        except ValueError as error:
            problems.add(row, f"the id {error}")
            continue
        fields = {
            respelled.get(column, column): value
            for column, value in record.items()
            if column not in (id_column, text_column)
        }
        case = CaseRecord(key, record.get(text_column), metadata=fields)
        checker.check(row, case)
        if key in file_of:
            problems.add(row, f"the id {quoted(key)} is already used in {file_of[key]}")
        own.append(key)
        if not problems:
            yield case
    checker.finish()
    file_of |= dict.fromkeys(own, problems.filename)


def _column(records: Records, name: str) -> str | None:
    alike = (column for column in records.columns if name_key(column) == name_key(name))
    return name if name in records.columns else next(alike, None)


def _required(records: Records, key: str, name: str) -> str:
    column = _column(records, name)
    if column is None:
        raise Refusal(
            f"item_properties.{key}: {records.problems.filename} has no {quoted(name)}. "
            f"It has: {listing(records.columns)}."
        )
    return column
