import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from secondread.app.errors import Refusal
from secondread.app.files.yaml_text import parse_yaml

NO_BREAK = "there is a no-break space"


def doubling(shape):
    lines = (f"a{n + 1}: &a{n + 1} " + shape.replace("X", f"*a{n}") for n in range(40))
    return "\n".join(["a0: &a0 {k: v}", *lines])


@pytest.mark.parametrize("ending", ["\n", "\r\n"])
@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("a:\n\tb: 1", "line 2: there is a tab"),
        ("a: 1\nb:\t2", "line 2: there is a tab"),
        ("a: |\n  text\n\tmore", "line 3: there is a tab"),
        ("a:\n\xa0\xa0b: 1", f"line 2: {NO_BREAK}"),
        ("a:\n  b: 1\n\xa0 c: 2\n  d: 3", f"line 3: {NO_BREAK}"),
        ("a: 1\nb:\xa02\nc: 3", f"line 2: {NO_BREAK}"),
        ("a:\xa01\nb: 2", f"line 1: {NO_BREAK}"),
        ("a:\n  b:\xa01", f"line 2: {NO_BREAK}"),
        ("a:\n  -\xa0b: 1", f"line 2: {NO_BREAK}"),
        ("a: name\xa0# why", f"line 1: {NO_BREAK}"),
        ("a: [b,\xa0c]", f"line 1: {NO_BREAK}"),
        ("a: 1\nb: name\xa0\nc: 3", f"line 2: {NO_BREAK}"),
        ("a: 1\n\xa0\nc: 3", f"line 2: {NO_BREAK}"),
        ('a: 1\nb: "\\0"', "line 2: a NUL"),
        ("a: 1\nb: \0", r"line 2: there is a control character \(U\+0000\)"),
        ('a: 1\n"\\ud83d": 2', "line 2: an escape such as"),
        ("a: !!binary AA==", "line 1: settings cannot hold binary"),
        ("a: !!bool perhaps", "not valid YAML"),
        ('a: "\\UFFFFFFFF"', "not valid YAML"),
        ("a: &a [*a]", "line 1: this anchor contains itself"),
        pytest.param(doubling("[X, X]"), "aliases repeat this", id="aliases"),
        pytest.param(doubling("{<<: [X, X]}"), "aliases repeat this", id="merges"),
        ("key: secret\nkey: secret", 'line 2: found duplicate key "key".$'),
        ("```yaml\na: 1\n```", "line 1: this is Markdown's code fence"),
        ("# nothing", "must hold settings"),
    ],
)
def test_fault_is_refused_with_its_line_and_cause(text, cause, ending):
    with pytest.raises(Refusal, match=cause):
        parse_yaml(text.replace("\n", ending), "file.yaml")


def test_tabs_and_no_break_spaces_inside_text_are_kept():
    text = 'a: Juste\xa0? 10\xa0km\nb: "\xa0\t"\nc: |\n  \xa0one\ttwo\n'
    assert parse_yaml(text, "") == {
        "a": "Juste\xa0? 10\xa0km",
        "b": "\xa0\t",
        "c": "\xa0one\ttwo\n",
    }


def test_anchors_and_merges_work():
    assert parse_yaml("a: &a {x: no}\nb: {<<: *a, y: 2}", "")["b"] == {"x": "no", "y": 2}


@given(st.text(st.characters(codec="utf-8", min_codepoint=1)))
def test_json_reads_as_it_was_written(text):
    assert parse_yaml(json.dumps({"a": text}), "") == {"a": text}
