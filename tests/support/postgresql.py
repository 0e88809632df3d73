"""A throwaway PostgreSQL cluster on loopback, and the choice of which tests run on it."""

import os
import shutil
import signal
import subprocess
from itertools import count
from pathlib import Path
from secrets import token_hex
from tempfile import mkdtemp

import pytest

from secondread.app.config import Config
from secondread.app.workspace import Workspace
from tests.support import servers

# Tests of rules and concurrency, by their folder or file under tests/.
ON_BOTH = (
    "accounts/",
    "cli/test_user_commands.py",
    "harness/test_executions.py",
    "jobs/test_running.py",
    "labels/test_concurrency.py",
    "labels/test_invariants.py",
    "labels/test_record.py",
    "labels/test_resends.py",
    "models/test_migrations.py",
    "queues/test_coverage.py",
    "queues/test_create.py",
    "results/test_agreement.py",
    "results/test_gate.py",
    "results/test_large_comparisons.py",
    "results/test_rounds.py",
    "review/sheets/test_label_sheets.py",
    "review/sheets/test_sheet_pages.py",
    "review/sheets/test_vendor_sheets.py",
    "review/test_ending_a_queue.py",
    "review/test_keys.py",
    "review/test_splits.py",
    "runs/test_identity.py",
    "runs/test_store.py",
    "web/test_api.py",
    "web/test_journey.py",
    "web/test_review_page.py",
    "web/test_slow_and_lost_replies.py",
)


class Cluster:
    """With `durable=False` it never waits for the disk, which only a power cut would show."""

    def __init__(self, durable=False):
        debian = sorted(Path("/usr/lib/postgresql").glob("*/bin/initdb"))
        self.programs = Path(servers.require("initdb", debian and debian[-1])).parent
        self.folder, self.port = Path(mkdtemp(prefix="secondread-pg-")), servers.free_port()
        self.password, self.numbers, self.durable = token_hex(8), count(), durable
        self.options = {"cwd": self.folder, "stdout": subprocess.DEVNULL}
        if os.geteuid() == 0:
            # PostgreSQL refuses to run as root.
            self.options["user"] = "nobody"
            shutil.chown(self.folder, "nobody")
        (self.folder / "password").write_text(self.password)
        # As on most servers, text sorts by a language's rules, which SQLite's does not.
        locale = ["--encoding=UTF8", "--locale=C.UTF-8", "--locale-provider=icu", "--icu-locale=en"]
        access = ["--username=secondread", "--auth=md5", "--pwfile=password"]
        initdb = [self.programs / "initdb", "--no-sync", *locale, *access, "data"]
        subprocess.run(initdb, check=True, **self.options)
        self.start()

    def start(self):
        settings = [f"port={self.port}", "listen_addresses=127.0.0.1", "unix_socket_directories="]
        settings += [] if self.durable else ["fsync=off", "full_page_writes=off"]
        command = [self.programs / "postgres", "-D", "data", *(f"--{one}" for one in settings)]
        self.server = servers.Process(command, self.port, stderr=subprocess.DEVNULL, **self.options)
        ready = [self.programs / "pg_isready", "--quiet", "-h", "127.0.0.1", "-p", str(self.port)]
        servers.wait_until(lambda: subprocess.run(ready).returncode == 0)

    def stop(self):
        """As in a crash: nothing is written on the way out."""
        self.server.process.send_signal(signal.SIGQUIT)
        self.server.process.wait()

    def url(self, name):
        return f"postgresql://secondread:{self.password}@127.0.0.1:{self.port}/{name}"

    def execute(self, statement):
        import psycopg

        with psycopg.connect(self.url("postgres"), autocommit=True) as connection:
            connection.execute(statement)

    def create(self, options=""):
        """The URL of a new database."""
        name = f"test{next(self.numbers)}"
        self.execute(f"CREATE DATABASE {name} {options}")
        return self.url(name)

    def drop(self, url):
        self.execute(f"DROP DATABASE {url.rpartition('/')[2]} WITH (FORCE)")

    def __enter__(self):
        return self

    def __exit__(self, *_error):
        self.stop()
        shutil.rmtree(self.folder)


def pytest_addoption(parser):
    parser.addoption(
        "--database",
        choices=["sqlite", "postgresql"],
        help="Run every test on this one. By default, rules and concurrency are tested on both.",
    )


def pytest_configure(config):
    config.addinivalue_line("markers", "databases(*names): the databases that a test runs on")


def pytest_generate_tests(metafunc):
    if "database" not in metafunc.fixturenames:
        return
    test, chosen = metafunc.definition, metafunc.config.getoption("database")
    if marker := test.get_closest_marker("databases"):
        names = [chosen] if chosen in marker.args else marker.args
    elif chosen:
        names = [chosen]
    elif test.nodeid.removeprefix("tests/").startswith(ON_BOTH):
        slow = {"chromium", "shared_data"}.intersection(metafunc.fixturenames)
        names = ["sqlite"] if slow else ["sqlite", "postgresql"]
    else:
        return
    metafunc.parametrize("database", names, indirect=True)


@pytest.fixture
def database(request):
    return getattr(request, "param", "sqlite")


@pytest.fixture(scope="session")
def cluster():
    with Cluster() as running:
        yield running


@pytest.fixture(scope="session")
def migrated_database(cluster, tmp_path_factory):
    url = cluster.create()
    Workspace(Config(tmp_path_factory.mktemp("migrated"), url)).engine.dispose()
    return url.rpartition("/")[2]


@pytest.fixture
def postgresql_url(cluster, migrated_database):
    """An empty workspace."""
    url = cluster.create(f"TEMPLATE {migrated_database} STRATEGY FILE_COPY")
    yield url
    cluster.drop(url)
