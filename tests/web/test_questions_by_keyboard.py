"""Each type of question, labelled in Chromium with no mouse."""

from tests.support.browser import answer, case_on, ready


def answers_in(team, queue):
    return [label.answers["correct"] for label in team.labels(queue)]


def candidate_is_a(page):
    return "of v2" in page.locator(".answer").first.inner_text()


def test_scores_and_flagged_verdicts_are_given_by_keyboard(team, browse):
    team.run()
    stars = team.queue(question="score", scale=[1, 5], sample=3)
    page = browse("mia", f"/queues/{stars.id}/review")
    page.keyboard.press("7")
    for key in "51c":
        answer(page, key)
    assert answers_in(team, stars) == [5, 1, None] and case_on(page) is None

    percent = team.queue(question="score", scale=[0, 100], sample=4)
    page.goto(f"/queues/{percent.id}/review")
    answer(page, *"100", "Enter")
    page.keyboard.type("150\n")
    page.get_by_text("150 is off the scale of 0 to 100").wait_for()
    assert page.locator("input.score").input_value() == "150"
    answer(page, "Backspace", "Enter")
    answer(page, "u")
    answer(page, *"16", "Enter")
    page.keyboard.press("7")
    page.keyboard.press("Escape")
    page.keyboard.type("nToo curt")
    answer(page, "Escape", "0", "Enter")
    answer(page, "c")
    assert answers_in(team, percent) == [100, 16, 70, None]
    assert team.labels(percent)[2].note == "Too curt"

    flagged = team.queue(kind="flagged", cases=["c0", "c4"])
    page.goto(f"/queues/{flagged.id}/review")
    assert "by judgy 1: Reason 0" in page.locator(".judged").inner_text()
    answer(page, "p")
    answer(page, "f")
    assert answers_in(team, flagged) == ["pass", "fail"]


def test_preferences_paired_verdicts_and_keys_are_given_by_keyboard(team, browse):
    team.run("v1")
    team.run("v2")
    liked = team.queue("v2", baseline="v1", sample=4, reviewers=["adam"])
    page = browse("adam", f"/queues/{liked.id}/review")
    answer(page, "a" if candidate_is_a(page) else "b")
    answer(page, "b" if candidate_is_a(page) else "a")
    answer(page, "t")
    answer(page, "c")
    assert answers_in(team, liked) == ["candidate", "baseline", "tie", None]

    paired = team.queue(
        "v2", baseline="v1", question="paired_verdict", sample=3, reviewers=["adam"]
    )
    page.goto(f"/queues/{paired.id}/review")

    def give(baseline, candidate):
        answer(page, *((candidate, baseline) if candidate_is_a(page) else (baseline, candidate)))

    give("f", "p")
    give("p", "p")
    answer(page, "u")
    give("f", "f")
    give("c", "f")
    verdicts = [(one["baseline"], one["candidate"]) for one in answers_in(team, paired)]
    assert verdicts == [("fail", "pass"), ("fail", "fail"), (None, "fail")]

    by_arrows = team.queue("v2", baseline="v1", question="paired_verdict", reviewers=["adam"])
    page.goto(f"/queues/{by_arrows.id}/review")
    ready(page)
    page.keyboard.press("c")
    page.locator("[name=q0B][value=pass]").focus()
    answer(page, "ArrowRight", "ArrowRight", "Enter")
    assert answers_in(team, by_arrows) == [{"baseline": None, "candidate": None}]

    team.run("v3")
    page.goto(f"/queues/{team.queue('v3').id}/keys/random")
    first = case_on(page)
    ready(page)
    page.keyboard.press("f")
    page.get_by_text(f"Case {first} is keyed as fail.").wait_for()
    assert case_on(page) not in (first, None)
    page.goto("/projects/default/review")
    page.get_by_text("No verdict on a keyed answer to show").wait_for()
