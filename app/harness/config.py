"""What secondread.yaml may say."""

import re
from typing import Annotated, Any, ClassVar, Literal, Self
from urllib.parse import urlsplit

from pydantic import AfterValidator, Field, JsonValue, model_validator

from secondread.app.files.cells import name_key
from secondread.app.files.settings import Settings
from secondread.app.wording import examples


def checked_target(text: str) -> str:
    if not re.fullmatch(r"\w+(\.\w+)*:\w+(\.\w+)*", text) or ".py:" in text:
        raise ValueError("write it as module:function, such as app:answer")
    return text


def _url(text: str) -> str:
    try:
        parts = urlsplit(text)
        sound = parts.scheme in ("http", "https") and parts.hostname and parts.port != 0
    except ValueError:
        sound = False
    if not sound or not text.isprintable():
        raise ValueError("this must be an address that starts with http:// or https://")
    return text


def _header(text: str) -> str:
    if not (text.isascii() and text.isprintable()):
        raise ValueError("this is sent as a header, so it must be one line of ASCII text")
    return text.strip()


def _pattern(text: str) -> str:
    try:
        re.compile(text)
    except re.error as error:
        raise ValueError(f"this is not a regular expression: {error}") from error
    return text


def _ascending(scale: tuple[float, float]) -> tuple[float, float]:
    if scale[0] >= scale[1]:
        raise ValueError("give the lowest score first, such as [1, 5]")
    return scale


Target = Annotated[str, AfterValidator(checked_target)]
Url = Annotated[str, AfterValidator(_url)]
Header = Annotated[str, AfterValidator(_header)]
Headers = dict[Annotated[str, Field(pattern=r"^[A-Za-z0-9_.-]+$")], Header]
Scale = Annotated[tuple[float, float], AfterValidator(_ascending)]
Seconds = Annotated[float, Field(gt=0, le=86_400)]
Count = Annotated[int, Field(ge=1)]
Slots = Annotated[int, Field(ge=1, le=512)]
Text = Annotated[str, Field(min_length=1)]

DEFAULT_BODY: JsonValue = {"id": "{{id}}", "input": "{{input}}"}


class Section(Settings):
    @model_validator(mode="before")
    @classmethod
    def _name_the_keys(cls, content: Any) -> Any:
        keys = f"The keys here are {', '.join(cls.model_fields)}"
        if not isinstance(content, dict):
            raise ValueError(f"write this as 'key: value' lines. {keys}")
        if unknown := [str(key) for key in content if key not in cls.model_fields]:
            raise ValueError(f"unknown key {examples(unknown)}. {keys}")
        return content


class DatasetSettings(Section):
    EXAMPLE: ClassVar = "dataset: {file: cases.csv, columns: {id: number, input: question}}"

    file: Text
    encoding: str | None = None
    columns: dict[str, str] = Field(default_factory=dict)


class HttpSettings(Section):
    url: Url
    headers: Headers = Field(default_factory=dict)
    body: JsonValue = DEFAULT_BODY
    output_path: str | None = None
    context_path: str | None = None
    steps_path: str | None = None
    timeout_s: Seconds | None = None

    @model_validator(mode="after")
    def _names_the_answer(self) -> Self:
        if (self.context_path or self.steps_path) and not self.output_path:
            raise ValueError("give an output_path too, to say where the answer is")
        return self


class RagSettings(Section):
    retrieve: Target
    generate: Target
    rerank: Target | None = None
    depth: Count = 20
    top_k: Count = 5
    max_context_chars: Count | None = None
    corpus: str | None = None

    @model_validator(mode="after")
    def _deep_enough(self) -> Self:
        if self.top_k > self.depth:
            raise ValueError(f"top_k ({self.top_k}) cannot exceed depth ({self.depth})")
        return self


class SystemSettings(Section):
    callable: Target | None = None
    http: HttpSettings | None = None
    rag: RagSettings | None = None
    timeout_s: Seconds = 120

    @model_validator(mode="after")
    def _one_kind(self) -> Self:
        if sum(kind is not None for kind in (self.callable, self.http, self.rag)) != 1:
            raise ValueError("give exactly one of callable, http and rag")
        return self


class EvaluatorSettings(Section):
    criterion: Annotated[str, Field(pattern=r"^\w([\w .-]*\w)?$", max_length=100)]


class CheckSettings(EvaluatorSettings):
    field: str | None = None
    ignore_case: bool = False


class MatchSettings(CheckSettings):
    type: Literal["exact_match", "contains"]
    value: Text | None = None


class RegexSettings(CheckSettings):
    type: Literal["regex"]
    pattern: Annotated[Text, AfterValidator(_pattern)]


class CallableSettings(EvaluatorSettings):
    type: Literal["callable"]
    callable: Target
    scale: Scale | None = None
    # The function may ask a model, so it counts as a judge unless this says otherwise.
    deterministic: bool = False
    judge_version: Annotated[str, Field(min_length=1, max_length=100)] | None = None
    timeout_s: Seconds = 120

    @model_validator(mode="after")
    def _check_or_judge(self) -> Self:
        if self.deterministic and self.judge_version:
            raise ValueError("give either deterministic: true or a judge_version, not both")
        return self


class JudgeSettings(EvaluatorSettings):
    type: Literal["rubric_judge"]
    provider: Literal["openai_compatible", "anthropic"]
    model: Annotated[str, Field(min_length=1, max_length=200)]
    rubric: Text | None = None
    rubric_file: str | None = None
    scale: Scale | None = None
    base_url: Url | None = None
    api_key: Header | None = None
    headers: Headers = Field(default_factory=dict)
    parameters: dict[str, JsonValue] = Field(default_factory=dict)
    structured_output: bool = False
    timeout_s: Seconds = 120

    @model_validator(mode="after")
    def _complete(self) -> Self:
        if (self.rubric is None) == (self.rubric_file is None):
            raise ValueError("give exactly one of rubric and rubric_file")
        if self.base_url is None and self.provider == "openai_compatible":
            raise ValueError("give a base_url, such as https://api.openai.com/v1")
        if self.base_url is None and not self.api_key:
            raise ValueError("give an api_key, such as ${ANTHROPIC_API_KEY}")
        if taken := sorted({"messages", "model", "stream", "system"} & set(self.parameters)):
            raise ValueError(f"parameters cannot set {', '.join(taken)}")
        if not isinstance(self.parameters.get("output_config") or {}, dict):
            raise ValueError("write output_config as keys and values, such as {effort: low}")
        return self


AnyEvaluator = MatchSettings | RegexSettings | CallableSettings | JudgeSettings


class Concurrency(Section):
    system: Slots = 8
    judge: Slots = 4


class Budget(Section):
    """Limits on one go at a run. Resuming starts them afresh."""

    cases: Count | None = None
    seconds: Annotated[float, Field(gt=0)] | None = None
    judge_tokens: Count | None = None


class Config(Section):
    version: Literal[1] = 1
    # `judge` scores stored answers, so it needs neither of these two.
    dataset: DatasetSettings | None = None
    system: SystemSettings | None = None
    evaluators: list[Annotated[AnyEvaluator, Field(discriminator="type")]] = Field(
        default_factory=list
    )
    concurrency: Concurrency = Concurrency()
    budget: Budget = Budget()
    backoff_s: Annotated[float, Field(ge=0, le=60)] = 1
    outage_after: Count = 5
    python: str | None = None
    env: dict[Annotated[str, Field(pattern=r"^\w+$")], str] = Field(default_factory=dict)

    @model_validator(mode="after")
    def _distinct_criteria(self) -> Self:
        criteria = [name_key(evaluator.criterion) for evaluator in self.evaluators]
        if twice := sorted({name for name in criteria if criteria.count(name) > 1}):
            raise ValueError(f"evaluators: more than one scores {', '.join(twice)}")
        return self
