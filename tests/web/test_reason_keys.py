from secondread.app.projects import set_reasons
from tests.support.browser import answer, case_on, ready


def test_a_fail_takes_one_more_key_only_where_the_project_lists_reasons(team, browse):
    team.run()
    queue = team.queue(sample=20)
    page = browse("mia", f"/queues/{queue.id}/review")
    answer(page, "f")
    set_reasons(team.project, ["Wrong fact", "Rude"])
    team.session.commit()
    page.reload()
    ready(page)
    first = case_on(page)
    page.keyboard.press("f")
    page.get_by_text("Why does it fail?").wait_for()
    assert case_on(page) == first and len(team.labels(queue)) == 1
    answer(page, "2")
    for keys in ("p", "12f", "ff", ["f", "Enter"], "1p", "fp", "f1"):
        answer(page, *keys)
    answer(page, "u")
    assert page.get_by_label("Wrong fact").is_checked()
    given = [(one.answers["correct"], one.reason_names) for one in team.labels(queue)]
    assert given == [
        ("fail", []),
        ("fail", ["Rude"]),
        ("pass", []),
        ("fail", ["Wrong fact", "Rude"]),
        ("fail", []),
        ("fail", []),
        ("pass", []),
        ("pass", []),
    ]

    several = team.queue(team.run("v2").name, criteria=["correct", "polite"], sample=20)
    page.goto(f"/queues/{several.id}/review")
    answer(page, "p", "f", "2")
    assert [one.reasons for one in team.labels(several)] == [[["polite", "Rude"]]]
