"""A round that is written in batches."""

import pytest

from secondread.app.review import large_rounds, rounds
from tests.support.sampling import floor
from tests.support.team import draws_of, text_of


class Killed(Exception):
    pass


def contents(team, queue):
    items = team.items(queue)
    keys = {item.id: item.case_key for item in items}
    return (
        [(item.case_key, item.round, item.wanted) for item in items],
        [(keys[draw.item_id], draw.stratum, draw.round) for draw in draws_of(queue)],
        (queue.round, queue.item_count, queue.wanted, queue.drawing_round),
    )


@pytest.mark.databases("sqlite", "postgresql")
@pytest.mark.parametrize("killed_at", [2, 4])
def test_killed_round_shows_nothing_and_is_finished_as_if_whole(
    team, visit, monkeypatch, killed_at
):
    run = team.run(size=100)
    team.run("twin", size=100)
    queue, whole = (team.queue(name, sample=10, seed="same") for name in ("v1", "twin"))
    for one in (queue, whole):
        team.label(one, "mia", "pass")
    rounds.extend(team.session, whole, 3, None)
    team.session.commit()
    before = team.gate(run, floor(0.9)).as_json()
    batches = iter(range(1, 100))

    def die_in_time(*_reached):
        if next(batches) == killed_at:
            raise Killed

    monkeypatch.setattr(rounds, "BATCH", 7)
    monkeypatch.setattr(large_rounds, "BATCH", 7)
    monkeypatch.setattr(large_rounds, "report_progress", die_in_time)
    with pytest.raises(Killed):
        rounds.extend(team.session, queue, 3, None)
    team.session.rollback()

    assert len(team.items(queue)) > 10
    assert (queue.round, queue.item_count, queue.wanted) == (1, 10, 0)
    assert team.gate(run, floor(0.9)).as_json() == before
    assert "More cases are being drawn" in text_of(visit("mia").get(f"/queues/{queue.id}/review"))
    assert "Round 3 of this queue is being drawn" in text_of(
        visit("olive").get(f"/queues/{queue.id}")
    )

    for _ in range(2):
        rounds.finish_round(team.session, queue.id, None)
    assert contents(team, queue) == contents(team, whole)
    assert visit("mia").label(queue, "pass")
