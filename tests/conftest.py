import gc
import os
from collections import defaultdict

import pytest

from jazz.setting_types import sqlite_url
from jazz.settings import PREFIX
from tests.support.postgres import MISSING, Postgres, programs_folder

pytest_plugins = ["tests.support.fixtures"]

DATABASES = ("sqlite", "postgresql")
SLOW_FOLDERS = {"browser", "cli", "clients", "evaluation", "faults", "files"}


def pytest_configure():
    gc.set_threshold(20_000)  # Python's 700 spends much of the time of imports on collecting.
    # A developer's own settings must not reach the servers under test.
    for name in list(os.environ):
        if name.upper().startswith((PREFIX, "OTEL_")):
            del os.environ[name]


def pytest_itemcollected(item):
    parameters = item.callspec.params.values() if hasattr(item, "callspec") else ()
    on_postgresql = "postgres" in item.fixturenames or any(
        "postgresql" in str(each)[:200] for each in parameters
    )
    if (
        on_postgresql
        or "start_server" in item.fixturenames
        or SLOW_FOLDERS & set(item.nodeid.split("/")[1:3])
    ):
        item.add_marker("slow")


@pytest.hookimpl(tryfirst=True)  # Before -k, so that a case has the same database in every run.
def pytest_collection_modifyitems(config, items):
    """Under `either_database`, a test's first case runs on SQLite, its second on PostgreSQL, and so on."""
    tests = defaultdict(lambda: defaultdict(dict))
    for item in items:
        if item.get_closest_marker("either_database"):
            values = item.callspec.params.values()
            [database] = [each for each in values if each in DATABASES]
            tests[item.function][tuple(id(each) for each in values if each != database)][database] = item
    repeats = {
        twins[DATABASES[1 - number % 2]]
        for cases in tests.values()
        for number, twins in enumerate(cases.values())
        if len(twins) == 2  # One that is asked for by its id runs.
    }
    config.hook.pytest_deselected(items=list(repeats))
    items[:] = [item for item in items if item not in repeats]


def pytest_terminal_summary(terminalreporter):
    if programs_folder() is None:
        terminalreporter.write_line(f"{MISSING}, so nothing was tested on PostgreSQL.", yellow=True)


def _forbid_skip_in_ci(report):
    if report.skipped and os.environ.get("CI"):
        report.outcome = "failed"
        report.longrepr = f"Nothing may be skipped in CI: {report.longrepr}"
        vars(report).pop("wasxfail", None)
    return report


@pytest.hookimpl(wrapper=True, tryfirst=True)
def pytest_runtest_makereport():
    return _forbid_skip_in_ci((yield))


@pytest.hookimpl(wrapper=True, tryfirst=True)
def pytest_make_collect_report():
    return _forbid_skip_in_ci((yield))


@pytest.fixture(scope="module", autouse=True)
def _short_collections():
    """Collecting over all that earlier tests have cached would pause the servers past their time limits."""
    yield
    gc.collect()
    gc.freeze()


@pytest.fixture(scope="session")
def postgres():
    """One cluster for each test process. A test that stops a cluster makes its own."""
    if programs_folder() is None:
        pytest.skip(MISSING)
    with Postgres() as cluster:
        yield cluster


@pytest.fixture
def postgresql_url(postgres):
    url = postgres.create_database()
    yield url
    postgres.drop_database(url)


@pytest.fixture
def sqlite_file_url(tmp_path):
    return sqlite_url(tmp_path / "jazz.db")


@pytest.fixture(params=DATABASES)
def database_url(request):
    """A fresh, empty database of each kind."""
    return request.getfixturevalue("sqlite_file_url" if request.param == "sqlite" else "postgresql_url")
