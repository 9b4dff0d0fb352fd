import contextlib
import gc
import os
from importlib.util import find_spec
from pathlib import Path

import pytest
from hypothesis import settings

from tests.store import postgres

settings.register_profile("repeatable", derandomize=True, deadline=None, database=None, max_examples=50)
settings.load_profile("repeatable")

collect_ignore = ["test_notebook.py", "browser"]  # each runs only when named, by a target that installs what it needs


def pytest_addoption(parser):
    parser.addoption(
        "--postgres", action="store_true", help="keep every server's store in a PostgreSQL of the tests' own"
    )


def pytest_configure():
    """Both settings only save time. The second reaches the workers and every process that a test starts."""
    gc.set_threshold(50_000)
    os.environ.setdefault("OPENBLAS_THREAD_TIMEOUT", "4")  # its idle threads would spin on the other worker's core


def pytest_collection_finish():
    gc.freeze()  # the tests and the libraries that they import are never garbage


def pytest_collection_modifyitems(config, items):
    other = "sqlite" if config.getoption("postgres") else "postgres"
    config.hook.pytest_deselected(items=[item for item in items if item.get_closest_marker(other)])
    items[:] = [item for item in items if not item.get_closest_marker(other)]


@pytest.fixture(scope="session", autouse=True)
def _chosen_store(request):
    with postgres.cluster() if request.config.getoption("postgres") else contextlib.nullcontext() as postgres.chosen:
        yield


@pytest.fixture
def tmp_path(tmp_path):
    yield tmp_path
    postgres.release(tmp_path)


def pytest_runtest_setup(item):
    if item.get_closest_marker("needs_cvxpy") and not find_spec("cvxpy"):
        pytest.skip("cvxpy cannot be installed on this Python")


@pytest.fixture
def public_data():
    """Other projects' public files, which are kept outside this one."""
    folder = Path(__file__).resolve().parents[2] / "shared" / "data"
    if not folder.is_dir():
        pytest.skip("the public data files are absent")
    return folder


@pytest.fixture(scope="session", autouse=True)
def _no_real_user_folders(tmp_path_factory):
    """Servers keep their tokens, and by default their data, in the user's own folders."""
    with pytest.MonkeyPatch.context() as patch:
        for variable in ("XDG_DATA_HOME", "XDG_CONFIG_HOME", "XDG_RUNTIME_DIR"):
            patch.setenv(variable, str(tmp_path_factory.mktemp("user")))
        patch.delenv("HANNAN_STORE", raising=False)
        yield
