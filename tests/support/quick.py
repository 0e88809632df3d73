"""`pytest --quick`: the core tests, without those that need a server or public data."""

# The way from a file to a decision, by folder or file under tests/. Keep it under a minute.
QUICK = (
    "docs/test_links.py",
    "files/test_importing.py",
    "files/test_run_files.py",
    "files/test_tool_exports.py",
    "labels/test_record.py",
    "labels/test_resends.py",
    "models/",
    "questions/test_spans.py",
    "queues/test_coverage.py",
    "queues/test_create.py",
    "queues/test_samples.py",
    "results/test_agreement.py",
    "results/test_comparisons.py",
    "results/test_gate.py",
    "results/test_records.py",
    "review/sheets/test_vendor_sheets.py",
    "review/test_splits.py",
    "runs/",
    "stats/test_gates.py",
    "stats/test_intervals.py",
    "web/test_api.py",
)
SLOW_FIXTURES = {"chromium", "cluster", "redis_server", "server", "shared_data", "smtp_server"}


def pytest_addoption(parser):
    parser.addoption("--quick", action="store_true", help="Run only the quick tests, on SQLite.")


def pytest_configure(config):
    if config.getoption("quick"):
        config.option.database = "sqlite"


def is_quick(test):
    if not test.nodeid.removeprefix("tests/").startswith(QUICK):
        return False
    databases = test.get_closest_marker("databases")
    if databases and "sqlite" not in databases.args:
        return False
    return SLOW_FIXTURES.isdisjoint(test.fixturenames)


def pytest_collection_modifyitems(config, items):
    if config.getoption("quick"):
        config.hook.pytest_deselected(items=[test for test in items if not is_quick(test)])
        items[:] = filter(is_quick, items)
