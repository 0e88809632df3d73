import sys

import pytest
from sqlalchemy import text

from secondread.app.config import Config
from tests.operations.contents import looking_at


@pytest.fixture
def listing(cli, monkeypatch):
    def run(url):
        monkeypatch.setenv("SECONDREAD_DATABASE_URL", url)
        return cli("user", "list")

    return run


@pytest.mark.parametrize("scheme", ["postgres", "postgresql+psycopg2"])
def test_urls_as_hosting_services_write_them_work(listing, postgresql_url, scheme):
    assert listing(postgresql_url.replace("postgresql", scheme) + "?sslmode=prefer\n").code == 0


@pytest.mark.parametrize(
    "url",
    [
        "hunter2",
        "mysql://me:hunter2@{place}/db",
        "postgresql://me:hunter2/db",
        "postgresql://me:my@hunter2@{place}/db",
        "host=127.0.0.1 password=hunter2",
    ],
)
def test_bad_url_is_refused_without_quoting_it(listing, cluster, url):
    refused = listing(url.format(place=f"127.0.0.1:{cluster.port}"))
    assert refused.code == 2
    assert "postgresql://USER:PASSWORD@HOST" in refused.err
    assert "hunter2" not in refused.err


def test_wrong_password_or_database_is_an_outage_in_one_line(listing, cluster):
    wrong = {
        "password authentication failed": cluster.url("postgres").replace(
            cluster.password, "hunter2"
        ),
        '"absent" does not exist': cluster.url("absent"),
    }
    for cause, url in wrong.items():
        failed = listing(url)
        [line] = failed.err.splitlines()
        assert (failed.code, cause in line) == (5, True)
        assert "hunter2" not in line + repr(Config.from_environment())
        assert cluster.password not in line


def test_missing_driver_says_what_to_install(listing, postgresql_url, monkeypatch):
    with monkeypatch.context() as without:
        without.setitem(sys.modules, "psycopg", None)
        refused = listing(postgresql_url)
    assert refused.code == 2
    assert "postgresql extra" in refused.err


def test_database_that_cannot_hold_every_language_is_refused(listing, cluster):
    refused = listing(cluster.create("TEMPLATE template0 ENCODING LATIN1 LOCALE 'C'"))
    assert refused.code == 2
    assert "encoding is LATIN1" in refused.err


@pytest.mark.databases("sqlite")
def test_another_programs_database_is_left_alone(team, cli, elsewhere):
    assert cli("backup", "a.backup").code == 0
    with looking_at(elsewhere("postgresql")) as connection:
        connection.exec_driver_sql("CREATE TABLE invoices (id integer)")
        connection.commit()
    for command in (["user", "list"], ["restore", "a.backup", "--replace"]):
        refused = cli(*command)
        assert refused.code == 2
        assert "another program's tables" in refused.err


@pytest.mark.databases("postgresql")
def test_planner_knows_the_size_of_a_new_run_and_queue_at_once(team):
    team.queue(team.run("old", size=300).name)
    team.session.execute(text("ANALYZE"))
    run = team.run("new", size=1000)
    queue = team.queue("new", kind="annotation")
    for rows in (
        f"cases WHERE run_id = {run.id}",
        f"scores WHERE criterion_id = {run.criteria[0].id}",
        f"items WHERE queue_id = {queue.id}",
    ):
        [explained] = team.session.scalar(text(f"EXPLAIN (FORMAT JSON) SELECT * FROM {rows}"))
        assert explained["Plan"]["Plan Rows"] == 1000
