import subprocess

import pytest

from secondread.app.models import Run
from tests.support import mishaps, servers
from tests.support.mishaps import SOUND, Crowd, shared_queue

on_both = pytest.mark.databases("sqlite", "postgresql")


@on_both
def test_no_acknowledged_label_is_lost_or_doubled_when_the_server_is_killed(team, server):
    with Crowd(shared_queue(team, 16, 500), server.port) as crowd:
        mishaps.kill_again_and_again(server, crowd, kills=2)
    assert crowd.audit(team) == SOUND
    assert crowd.refusals == []


@pytest.mark.databases("sqlite")
def test_reviewers_are_told_of_a_full_disk_and_go_on_once_there_is_room(team):
    with (
        servers.serve(stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL) as server,
        Crowd(shared_queue(team, 4, 500), server.port) as crowd,
    ):
        mishaps.outlast_a_full_disk(crowd, lambda: mishaps.unable_to_write(server))
    assert crowd.audit(team) == SOUND
    [(status, text)] = set(crowd.refusals)
    assert status == 503
    assert "disk is full. Nothing was saved" in text


@pytest.mark.databases("postgresql")
def test_labelling_goes_on_by_itself_after_postgresql_crashes(team, server, cluster):
    with Crowd(shared_queue(team, 4, 500), server.port) as crowd:
        crowd.wait_for(20)
        team.session.commit()
        cluster.stop()
        try:
            servers.wait_until(lambda: len(crowd.refusals) > 8)
        finally:
            cluster.start()
        crowd.wait_for(20)
    assert crowd.audit(team) == SOUND
    assert {status for status, _ in crowd.refusals} == {503}


def test_labelling_goes_on_during_an_import(team, server, tmp_path):
    crowd = Crowd(shared_queue(team, 4, 5000), server.port)
    assert mishaps.rounds_during_import(crowd, 5000, tmp_path)
    assert crowd.audit(team) == SOUND
    assert crowd.refusals == []
    assert team.session.query(Run).filter_by(name="imported").one().case_count == 5000


@on_both
def test_fifty_reviewers_at_once_get_no_error_and_give_exactly_the_labels_due(team, server):
    with Crowd(shared_queue(team, 50, 100), server.port) as crowd:
        crowd.wait_to_finish()
    assert crowd.refusals == []
    assert len(crowd.acknowledged) == 300
    assert crowd.audit(team) == SOUND
    # The audit can fail: it misses a label that was acknowledged and never stored.
    crowd.acknowledged.append("never stored")
    assert crowd.audit(team)["lost"] == 1
