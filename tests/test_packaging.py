"""The client's wheel keeps in step with the whole."""

import tomllib
from pathlib import Path

ROOT = Path(__file__).parents[1]


def test_the_client_has_the_same_version_and_the_same_floors():
    whole, client = (
        tomllib.loads((ROOT / folder / "pyproject.toml").read_text())["project"] for folder in (".", "client")
    )
    assert (client["version"], client["requires-python"]) == (whole["version"], whole["requires-python"])
    requirements = [*client["dependencies"], *client["optional-dependencies"]["tables"]]
    # A marker, after the semicolon, only narrows where the client needs a package.
    assert {requirement.partition(";")[0] for requirement in requirements} <= set(whole["dependencies"])


def test_every_proto_names_the_same_go_package():
    for path in (ROOT / "proto").rglob("*.proto"):
        assert 'option go_package = "hannan/v1;hannanv1";' in path.read_text("utf-8"), path.name
