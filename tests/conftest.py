import gc
import io
import os
import shutil
from functools import cache
from types import SimpleNamespace

import pytest
from hypothesis import settings
from jinja2 import FileSystemBytecodeCache

from secondread.app.cli import main
from secondread.app.config import Config
from secondread.app.web import create_app
from secondread.app.workspace import Workspace
from tests.support import servers
from tests.support.browser import Browsers
from tests.support.paths import SHARED
from tests.support.team import Team, Visitor

pytest_plugins = ["tests.support.compiled_sql", "tests.support.postgresql", "tests.support.quick"]

settings.register_profile("seeded", derandomize=True, deadline=None, database=None, max_examples=50)
settings.load_profile("seeded")
# As the command does: the collector would search the imported modules again and again.
gc.set_threshold(50_000)


def pytest_xdist_auto_num_workers():
    """One more than the cores, since tests in a browser spend much of their time waiting."""
    return (os.cpu_count() or 1) + 1


@pytest.fixture(scope="session")
def shared_data():
    folder = SHARED / "data"
    if not folder.is_dir():
        pytest.skip("the public data sets are not beside this checkout")
    return folder


@pytest.fixture(autouse=True)
def no_real_workspace(monkeypatch, tmp_path):
    for name in [name for name in os.environ if name.startswith("SECONDREAD_")]:
        monkeypatch.delenv(name)
    monkeypatch.setenv("SECONDREAD_HOME", str(tmp_path / "home"))


@pytest.fixture(scope="session")
def migrated_home(tmp_path_factory):
    home = tmp_path_factory.mktemp("migrated")
    Workspace(Config(home)).engine.dispose()
    return home


@pytest.fixture
def workspace(database, no_real_workspace, request, monkeypatch):
    """An empty workspace, which the environment names for commands and servers too."""
    if database == "postgresql":
        monkeypatch.setenv("SECONDREAD_DATABASE_URL", request.getfixturevalue("postgresql_url"))
    config = Config.from_environment()
    if database == "sqlite":
        shutil.copytree(request.getfixturevalue("migrated_home"), config.home, dirs_exist_ok=True)
    workspace = Workspace(config)
    yield workspace
    workspace.engine.dispose()


@pytest.fixture
def team(workspace):
    team = Team(workspace)
    yield team
    team.session.close()


@pytest.fixture(scope="session")
def template_cache(tmp_path_factory):
    return FileSystemBytecodeCache(str(tmp_path_factory.mktemp("templates")))


@pytest.fixture(scope="session")
def built_apps():
    return {}


@pytest.fixture
def app(workspace, built_apps, template_cache):
    """Building the routes takes longer than most tests, so equal settings share one app."""
    own = ("SECONDREAD_HOME", "SECONDREAD_DATABASE_URL")
    settings = frozenset(
        (name, value)
        for name, value in os.environ.items()
        if name.startswith("SECONDREAD_") and name not in own
    )
    key = (workspace.secret_key, workspace.config.base_url, settings)
    if key not in built_apps:
        built_apps[key] = create_app(workspace)
    app = built_apps[key]
    app.extensions["workspace"] = workspace
    app.testing = True
    app.jinja_env.bytecode_cache = template_cache
    return app


@pytest.fixture
def visit(app, team):
    """`visit("mia")` is Mia, signed in. `visit()` is a stranger."""
    return cache(lambda name=None: Visitor(app, name))


@pytest.fixture
def cli(capsys, monkeypatch, tmp_path):
    """Runs a command in this process, from the test's own folder."""
    monkeypatch.chdir(tmp_path)

    def run(*arguments, stdin=""):
        capsys.readouterr()
        monkeypatch.setattr("sys.stdin", io.StringIO(stdin))
        code = main([str(argument) for argument in arguments])
        out, err = capsys.readouterr()
        return SimpleNamespace(code=code, out=out, err=err)

    return run


@pytest.fixture
def server(team):
    with servers.serve() as running:
        yield running


@pytest.fixture
def redis_server(tmp_path):
    """An empty Redis at `.url`, which a test can `kill()` and `start()` again."""
    with servers.redis(tmp_path) as running:
        yield running


@pytest.fixture
def smtp_server(monkeypatch):
    """An SMTP server that keeps its `.messages`. The environment names it."""
    from tests.support.mail import MailServer

    running = MailServer()
    running.start()
    monkeypatch.setenv("SECONDREAD_SMTP_HOST", "127.0.0.1")
    monkeypatch.setenv("SECONDREAD_SMTP_PORT", str(running.port))
    yield running
    running.stop()


@pytest.fixture(scope="module")
def chromium():
    """Ended with each module, because Playwright keeps an event loop running in this thread."""
    from playwright.sync_api import sync_playwright

    # The build that has no windows takes far less processor time.
    path = servers.require("chromium", shutil.which("chromium-headless-shell"))
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=path)
        yield browser
        browser.close()


@pytest.fixture
def browse(chromium, server):
    """`browse("mia", path)` is a Chromium page on the real server, signed in."""
    browsers = Browsers(chromium, server.url)
    yield browsers
    browsers.close()
