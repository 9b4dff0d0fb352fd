"""The rules of docs/architecture.md that the import contracts cannot express."""

import re
from pathlib import Path

import pytest

from hannan.games import methods
from hannan.model.games.options import Concept, Select

ROOT = Path(__file__).parents[1]
SOURCES = [path for top in ("solvers", "server", "client") for path in (ROOT / top).rglob("*.py")]


@pytest.mark.parametrize(
    ("pattern", "homes"),
    [
        (r"(?<!layout_engine\(\))\.execute\(|\bSELECT\b", ("server/store/",)),
        (r"import sqlite3", ("server/store/sqlite/",)),
        (
            r"numba\.core\.\w+ import|\._cache\b.*_Cache",
            ("runtime/jit.py", "runtime/lowering.py", "runtime/pipeline.py", "runtime/references.py"),
        ),
        (r"\bis (not )?Concept\.", ("model/games/options.py", "games/methods.py")),
    ],
)
def test_each_detail_stays_in_its_home(pattern, homes):
    found = [path.as_posix() for path in SOURCES if re.search(pattern, path.read_text("utf-8"))]
    assert found
    assert [path for path in found if not any(home in path for home in homes)] == []


def test_every_concept_has_methods_for_every_selection():
    for concept in Concept:
        for select in Select:
            assert all(callable(methods._method(name)) for name in methods.CHAINS[concept][select])
