"""The assertions of one promptfoo result, as scores."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

from secondread.app.files.exports.common import Export, optional_text, overall, verdict_of
from secondread.app.files.records import ScoreRecord
from secondread.app.files.run_columns import criterion_name

_DETERMINISTIC = re.compile(
    r"(i?contains|is-|rouge|trace-|perplexity|trajectory:(tool|step)-).*|equals|regex|starts-with"
    r"|levenshtein|latency|cost|bleu|gleu|meteor|finish-reason|word-count|tool-call-f1|skill-used"
)
# The test's grader has no part in these.
_OWN_SERVICE = ("javascript", "python", "ruby", "webhook", "pi", "guardrails", "max-score")
SCRIPT_JUDGES = ("promptfoo javascript", "promptfoo python", "promptfoo ruby", "promptfoo script")
_GRADER_KINDS = {"similar": "embedding", "classifier": "classification", "moderation": "moderation"}
_SCRIPT_FILE = re.compile(r"package:|file://.*\.([cm]?[jt]s|py|rb)(:[\w.:]+)?$")

# Most assertions report a grader's failure as an ordinary fail, so only the reason tells. These
# word every verdict in one way, which leaves any other reason a failure.
_VERDICT_WORDING = {
    "similar": "similarity|distance",
    "answer-relevance": "relevance",
    "context-recall": "recall",
    "context-relevance": "(context )?relevance",
    "context-faithfulness": "faithfulness",
    "classifier": "(maximum )?classification",
    "model-graded-closedqa": "the submission",
}
# The others give a grader's own words, so promptfoo's and its providers' errors are listed.
_FAILURE = re.compile(
    r"([\w.-]+ ){0,4}(api|call|response|service|http|network|webhook|ollama|model|function) error"
    r"( \d+)?:|(?-i:\w*Error)(:| (calling|parsing|invoking|in \w+ .*api call)\b.*:)"
    r"|api error \d|http (status:? )?[45]\d\d\b|rate limit exceeded|request (failed|timed out) aft"
    r"|([\w.-]+ ){0,3}api key (is not set|must be set|is required)|model not found:"
    r"|no (output|embedding)$|no output found in|malformed response data:|api returned invalid"
    r"|could not (extract json|perform remote grading)|[\w -]{1,30} produced (a )?malformed resp"
    r"|factuality checker output did not|invalid (category value|select-best verdict)"
    r"|(python|ruby) code execution failed|custom function threw error|invalid regex pattern"
    r"|search rubric evaluation failed|g-eval criterion \d+/|llm-proposed evaluation",
    re.IGNORECASE,
)
_PLACEHOLDER = re.compile(r"\{\{\s*(\w+)\s*\}\}")


def provider_name(provider: Any) -> str | None:
    """A provider's name, and no more: the rest of its settings can hold an API key."""
    if isinstance(provider, dict):
        provider = provider.get("label") or provider.get("id") or provider.get("modelName")
    return provider if isinstance(provider, str) else None


def scores_of(
    result: dict[str, Any], default_test: dict[str, Any], export: Export
) -> dict[str, ScoreRecord]:
    """A score for each metric or type of assertion, and `success`."""
    grading = result.get("gradingResult") or {}
    test = default_test | (result.get("testCase") or {})
    grader = _grader_of(test) or _grader_of(default_test)
    reader = _Assertions(export, result.get("vars") or test.get("vars") or {}, grader, {})
    parts = grading.get("componentResults") or [grading]
    deciding = reader.read(parts, test.get("assert") or [], keep_unnamed=True)
    scores = {}
    for name, checks in reader.by_criterion.items():
        reasons = "\n".join(check.reason for check in checks if check.reason)
        scores[name] = overall(checks, all(check.value for check in checks), reasons)
    success = overall(
        deciding, verdict_of(result["success"]), grading.get("reason"), _is_weighed(test)
    )
    # Assertions that the file does not name may be a model's, and with none every answer passes.
    if not deciding:
        success.deterministic = False
        success.judge = "promptfoo with no known assertion"
    elif test.get("assertScoringFunction"):
        success.deterministic = False
        success.judge = " + ".join(filter(None, (success.judge, "promptfoo scoring function")))
    if (success.reason or "").startswith("Scoring function error:"):
        success.value = None
    return scores | {"success": success}


@dataclass
class _Assertions:
    export: Export
    variables: dict[str, Any]
    grader: Any
    by_criterion: dict[str, list[ScoreRecord]]

    def read(self, parts: list[Any], written: list[Any], keep_unnamed: bool) -> list[ScoreRecord]:
        """Files each part under its criterion, and returns those that count towards the whole.

        `written` has the same assertions as the configuration gave them.
        """
        deciding = []
        for position, part in enumerate(_outermost(parts)):
            assertion = _assertion_of(part, written[position] if position < len(written) else None)
            if not assertion.get("type"):
                continue
            name = self._name(assertion)
            if assertion["type"] == "assert-set":
                check = self._set(part, assertion)
            else:
                check = self._check(part, assertion)
                self._file_own_parts(part, name, check)
            # promptfoo passes an assertion of no weight whatever it found, but keeps its score.
            if assertion.get("weight") != 0:
                deciding.append(check)
            elif check.value and assertion["type"] != "assert-set":
                check.value = _verdict_by_score(part.get("score"), assertion.get("threshold"))
            if assertion.get("metric") or (keep_unnamed and assertion["type"] != "assert-set"):
                self.export.declare(name, check)
                self.by_criterion.setdefault(name, []).append(check)
        return deciding

    def _name(self, assertion: dict[str, Any]) -> str:
        metric = _PLACEHOLDER.sub(
            lambda found: str(self.variables.get(found[1], "")), str(assertion.get("metric") or "")
        )
        return criterion_name(metric) or criterion_name(assertion["type"])

    def _set(self, part: dict[str, Any], assertion: dict[str, Any]) -> ScoreRecord:
        # Under a threshold the members are alternatives, so one's fail is no verdict on the answer.
        is_weighed = _is_weighed(assertion)
        members = self.read(
            part.get("componentResults") or [], assertion.get("assert") or [], not is_weighed
        )
        check = overall(members, verdict_of(part["pass"]), part.get("reason"), is_weighed)
        check.deterministic = check.deterministic and bool(members)
        return check

    def _check(self, part: dict[str, Any], assertion: dict[str, Any]) -> ScoreRecord:
        kind = assertion["type"].removeprefix("not-")
        value = None if _broke(part, kind) else verdict_of(part["pass"])
        check = ScoreRecord(value, reason=optional_text(part.get("reason")))
        if not _DETERMINISTIC.fullmatch(kind):
            check.judge = self._judge(kind, assertion) or f"promptfoo {kind}"
        elif any(_SCRIPT_FILE.match(str(assertion.get(key))) for key in ("value", "transform")):
            check.judge = "promptfoo script"
        else:
            check.deterministic = True
        return check

    def _judge(self, kind: str, assertion: dict[str, Any]) -> str | None:
        if kind in _OWN_SERVICE:
            return None
        needed = _GRADER_KINDS.get(kind.partition(":")[0], "text")
        provider = assertion.get("provider") or self.grader
        if isinstance(provider, dict) and needed in provider:
            return provider_name(provider[needed])
        name = provider_name(provider)
        # A test's chat model cannot embed or classify, so promptfoo turns to its default.
        return name if assertion.get("provider") or needed in f"text {name}" else None

    def _file_own_parts(self, part: dict[str, Any], name: str, whole: ScoreRecord) -> None:
        """A script can report parts. They are its work, whatever type it gives them."""
        for inner in part.get("componentResults") or []:
            assertion = inner.get("assertion") or {}
            if assertion.get("metric") and (own := self._name(assertion)) != name:
                check = ScoreRecord(verdict_of(inner["pass"]), whole.judge)
                check.reason = optional_text(inner.get("reason"))
                check.deterministic = whole.deterministic
                self.by_criterion.setdefault(own, []).append(check)


def _outermost(parts: list[Any]) -> Iterator[dict[str, Any]]:
    """promptfoo repeats a part's own parts straight after it."""
    repeats: list[Any] = []
    for part in filter(None, parts):
        if repeats and all(part.get(key) == repeats[0].get(key) for key in ("pass", "reason")):
            repeats = repeats[1:]
        else:
            repeats = list(filter(None, part.get("componentResults") or []))
            yield part


def _assertion_of(part: dict[str, Any], written: Any) -> dict[str, Any]:
    known = part.get("assertion") or (part.get("metadata") or {}).get("assertionSet")
    if known or not part.get("componentResults"):
        return dict(known or {})
    # Older versions say nothing of a set in its result.
    is_set = isinstance(written, dict) and written.get("type") == "assert-set"
    return dict(written) if is_set else {"type": "assert-set"}


def _broke(part: dict[str, Any], kind: str) -> bool:
    if (part.get("metadata") or {}).get("graderError"):
        return True
    reason = str(part.get("reason") or "")
    wording = _VERDICT_WORDING.get(kind.partition(":")[0])
    if wording and reason and part.get("score") == 0:
        return not re.match(wording, reason, re.IGNORECASE)
    # A not- assertion of an older version turns a failure into a pass.
    return bool(_FAILURE.match(reason))


def _verdict_by_score(score: Any, threshold: Any) -> bool | None:
    if score in (0, 1):
        return bool(score)
    return bool(score >= threshold) if score and threshold is not None else None


def _is_weighed(settings: dict[str, Any]) -> bool:
    return settings.get("threshold") is not None


def _grader_of(test: dict[str, Any]) -> Any:
    return (test.get("options") or {}).get("provider")
