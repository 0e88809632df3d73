"""`pytest --quick`: the tests of the rules that need no other process and no public data."""

QUICK = (
    "files/",
    "labels/",
    "models/",
    "questions/",
    "queues/",
    "results/",
    "review/",
    "runs/",
    "stats/",
    "web/test_api.py",
    "web/test_journey.py",
)
SLOW_FILES = (
    "files/test_limits.py",
    "files/test_properties.py",
    "labels/test_concurrency.py",
    "results/test_carried_checks_simulated.py",
    "results/test_large_comparisons.py",
    "results/test_rounds_simulated.py",
    "stats/test_coverage.py",
)
SLOW_FIXTURES = {"chromium", "cluster", "redis_server", "server", "shared_data", "smtp_server"}


def pytest_addoption(parser):
    parser.addoption("--quick", action="store_true", help="Run only the quick tests, on SQLite.")


def pytest_configure(config):
    if config.getoption("quick"):
        config.option.database = "sqlite"


def is_quick(test):
    name = test.nodeid.removeprefix("tests/")
    if not name.startswith(QUICK) or name.startswith(SLOW_FILES):
        return False
    databases = test.get_closest_marker("databases")
    if databases and "sqlite" not in databases.args:
        return False
    return SLOW_FIXTURES.isdisjoint(test.fixturenames)


def pytest_collection_modifyitems(config, items):
    if config.getoption("quick"):
        config.hook.pytest_deselected(items=[test for test in items if not is_quick(test)])
        items[:] = filter(is_quick, items)
