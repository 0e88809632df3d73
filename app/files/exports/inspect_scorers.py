"""Who gave each score of an Inspect log: one of Inspect's own checks, or which models."""

from typing import Any

from secondread.app.files.records import ScoreRecord

# Inspect's own checks in code, each with the options that it takes.
_CHECKS = {
    "match": {"location", "ignore_case", "numeric"},
    "includes": {"ignore_case"},
    "pattern": {"pattern", "ignore_case", "match_all"},
    "answer": {"pattern", "type"},
    "choice": set(),
    "exact": set(),
    "f1": {"answer_fn", "stop_words"},
    "math": {"timeout"},
}
_NEED_AN_OPTION = ("pattern", "answer")
_EXPLAINED_BY_THE_ANSWER = ("match", "includes", "pattern", "answer", "exact", "f1")


class Scorers:
    """A log gives a team's own `match` the same name as Inspect's, so conduct tells them apart.

    Show it every sample with `observe`, and then ask it to `attribute` each score.
    """

    def __init__(self, log: dict[str, Any]) -> None:
        self._settings = log["eval"]
        self._listed: dict[str, tuple[str, dict[str, Any]]] = {}
        for scorer in self._settings.get("scorers") or []:
            # A scorer that is used twice is logged as match and match1.
            name = scorer["name"]
            count = 0
            while name in self._listed:
                count += 1
                name = f"{scorer['name']}{count}"
            self._listed[name] = scorer["name"], scorer.get("options") or {}
        # Older logs list their scorers only among the results.
        for result in (log.get("results") or {}).get("scores") or []:
            name = result.get("scorer") or result["name"]
            if "params" in result:
                self._listed.setdefault(name, (_unnumbered(name), result["params"] or {}))
        self._models: dict[str, set[str]] = {}
        self._in_own_words: set[str] = set()

    def observe(self, sample: dict[str, Any], answer: str) -> None:
        scorer_of_span: dict[str, str | None] = {}
        scorer_of_step = None
        for event in sample.get("events") or []:
            kind = event.get("event")
            scorer = event.get("name") if event.get("type") == "scorer" else None
            if kind == "span_begin":
                scorer_of_span[event["id"]] = scorer or scorer_of_span.get(event.get("parent_id"))
            elif kind == "step" and scorer:
                scorer_of_step = scorer if event["action"] == "begin" else None
            elif kind == "model" and (
                caller := scorer_of_span.get(event.get("span_id")) or scorer_of_step
            ):
                self._models.setdefault(caller, set()).add(event["model"])
        for name, score in (sample.get("scores") or {}).items():
            explanation = score.get("explanation")
            is_edited = bool(score.get("history"))
            if explanation and not is_edited and answer.strip() not in explanation:
                self._in_own_words.add(name)

    def attribute(self, scorer: str, score: ScoreRecord) -> None:
        kind, options = self._listed.get(scorer) or (_unnumbered(scorer), {})
        models = self._models.get(scorer)
        if not models and kind.startswith("model_graded"):
            models = self._configured_graders(options)
        score.judge = " + ".join(sorted(models)) if models else None
        score.deterministic = not models and self._is_inspects_check(scorer, kind, options)

    def _is_inspects_check(self, scorer: str, kind: str, options: dict[str, Any]) -> bool:
        if kind not in _CHECKS or not options.keys() <= _CHECKS[kind]:
            return False
        if kind in _NEED_AN_OPTION and scorer in self._listed and not options:
            return False
        return kind not in _EXPLAINED_BY_THE_ANSWER or scorer not in self._in_own_words

    def _configured_graders(self, options: dict[str, Any]) -> set[str]:
        role = options.get("model_role", "grader")
        role = role.get("name") if isinstance(role, dict) else role
        by_role = (self._settings.get("model_roles") or {}).get(role)
        given = options.get("model") or by_role or self._settings.get("model") or []
        models = given if isinstance(given, list) else [given]
        return {model["model"] if isinstance(model, dict) else model for model in models}


def _unnumbered(name: str) -> str:
    return name if name in _CHECKS or not name[-1:].isdigit() else name[:-1]
