"""Files that are easily misread, each through the command that a person would give it to."""

import json

import pytest
from sqlalchemy import select

from secondread.app.models import Case

# The file and its flags, and what the import must say.
IMPORTS = {
    "deepeval-scoreonly.json": "polite_score: 2 scored, mean 0.9, 1 missing",
    "grades-c-p-n.csv --grades grade=inspect": "grade: 4 scored, mean 0.625",
    "inspect-graded.eval": "model_graded_qa1: 0 pass, 4 fail, 0 missing, by mockllm/judgeB",
    "inspect-invalidated.eval": "match: 2 pass, 1 fail, 1 missing",
    "inspect-nul.eval": "4 cases",
    "inspect-own-named-answer.eval": "answer: 4 pass, 0 fail, 0 missing, by mockllm/judge",
    "inspect-panel.eval": "by mockllm/a + mockllm/b + mockllm/c",
    "judge-off-scale.csv --scale q=1:5 --off-scale-missing": "q: 2 scored, mean 3.5, 1 missing",
    "nan-score.csv": "ok: 1 pass, 1 fail, 1 missing",
    "no-id.csv": "Ids were made from the inputs",
    "promptfoo-graders.json": "factuality: 0 scored",
    "promptfoo-repeat.json": "The 60 cases form 3 groups",
    "promptfoo-untagged-outage.json": "success: 1 pass, 0 fail, 2 missing",
}
# The first answers that are stored.
ANSWERS = {
    "code-indent.csv": ["    x = 1\n    return x\n"],
    "excel-cells.xlsx": ["50%", "2023-03-15", "1.50"],
    "formats.xlsx": ["25%", "$1,234.50", "2020-03-04"],
    "json-by-column.json": ["x", "y"],
    "json-two-lists.json": ["Pear", "Oak"],
    "lmeval-mygen.jsonl": ["lol"],
    "lmeval-mywino.jsonl": ["Sarah", "Maria"],
    "merged-output.xlsx": ["Yes", "Yes", "No"],
    "promptfoo-v2-no-provider.json": ["Hello Kim"],
    "tsv-swallows-rows.tsv --quotes text": ['"It was late', "Blue", 'It is 15"', "fine"],
}
# How many labels are read, and their alpha.
RATINGS = {
    "label-NA.csv": (12, 0.298),
    "ls-perregion.json": (32, 0.031),
    "ls-spans.json": (6, 0.908),
    "raters-as-rows.csv --transpose": (15, 0.969),
    "two-part-case.csv --case-column doc+system": (6, 0.444),
    "unsure-category.csv": (18, 0.364),
    "vendor-null.csv": (1, None),
    "wide-gold.csv": (10, 0.25),
    "wide-two-questions.csv --question accuracy": (10, 1),
}
# With no flag, and the cause or remedy that is named.
REFUSALS = {
    "import grades-c-p-n.csv": "--grades grade=inspect",
    "import promptfoo-table.csv": "promptfoo eval -o results.json",
    "import tsv-swallows-rows.tsv": "row 2: a quote opens here",
    "agreement ls-copy.json": "task '2' has two answers by annotator '1'",
    "agreement raters-as-rows.csv": "--transpose",
    "agreement two-part-case.csv": "--case-column doc+system",
    "agreement wide-two-questions.csv": "--question fluency",
}


def test_every_file_gives_its_result_or_names_what_is_unclear(team, cli, shared_data):
    unread = {path.name for path in (shared_data / "misread").iterdir()}
    runs = (f"v{number}" for number in range(100))

    def run(line):
        command, name, *flags = line.split()
        unread.discard(name)
        flags += ["--run", next(runs)] if command == "import" else ["--json"]
        return cli(command, shared_data / "misread" / name, *flags)

    for number, (line, answers) in enumerate(ANSWERS.items(), 1):
        assert run(f"import {line}").code == 0, line
        outputs = select(Case.output).where(Case.run_id == number).order_by(Case.position)
        assert team.session.scalars(outputs.limit(len(answers))).all() == answers, line
    for line, said in IMPORTS.items():
        assert said in run(f"import {line}").out, line
    for line, (labels, alpha) in RATINGS.items():
        report = json.loads(run(f"agreement {line}").out)
        assert report["labels"] == labels, line
        assert report["alpha"]["estimate"] == pytest.approx(alpha, abs=5e-4), line
    for line, cause in REFUSALS.items():
        refused = run(line)
        assert (refused.code, cause in refused.out + refused.err) == (2, True), line
    assert not unread
