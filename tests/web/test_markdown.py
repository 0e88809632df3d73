import re
from html import unescape

import pytest

from secondread.app.web.shared.markdown import rendered
from secondread.app.web.shared.rendering import Budget


@pytest.mark.parametrize(
    "text",
    [
        "2*3*4 and 2**3**4 and (a+b)*(c+d)*(e)",
        "__init__ and _private_",
        r"C:\Users\_me\*.txt and \\server\share\[1]",
        "src/*.py, lib/*.js and *.md",
        "rows[0](x) &amp; &copy <b>",
    ],
)
def test_text_that_only_looks_like_markdown_reads_as_written(text):
    html = rendered(f"**Note** {text}")
    assert html.startswith("<p><strong>Note</strong> ")
    assert unescape(re.sub("<[^>]+>", "", html)).strip() == f"Note {text}"


def test_lists_keep_their_numbers_links_their_address_and_code_its_language():
    html = rendered("3. a\n7. *b*\n7. [c](https://example.org/é)\n\n```sql\nx\n```\n这是**重要**的")
    assert re.findall(r'<li value="(\d+)"', html) == ["3", "7", "7"]
    for shown in ("<em>b</em>", "(https://example.org/", "<small>sql", "<strong>重要"):
        assert shown in html


@pytest.mark.parametrize(
    "text",
    [
        "| a |\n|---|\n| 1 | dropped |",
        "# add one\ndef f(x):\n    return x + 1",
        "- old line\n+ new line",
        "> 5",
        ">>> 1 + 1",
        "-",
        "007. Bond",
        '[a](https://example.org "a title")',
        "*Item*     Price\nBell       4",
    ],
)
def test_text_from_which_markdown_would_take_something_is_not_rendered(text):
    assert rendered(text) is None


def test_a_table_is_charged_for_the_cells_that_markdown_would_add():
    table = "|a" * 250 + "|\n" + "|-" * 250 + "|\n" + "|x\n" * 200
    budget = Budget()
    assert budget.prose(table) == (None, "costly")
    assert "<td>1</td>" in budget.prose("| a |\n|---|\n| 1 |").html
