"""The tour runs in a real Jupyter kernel. `make test-notebook` installs one and runs this file."""

import json
from pathlib import Path

import nbclient
import nbformat
import pytest
from traitlets.config import Config

TOUR = Path(__file__).parents[1] / "examples" / "tour.ipynb"


@pytest.fixture(scope="module")
def cells(tmp_path_factory):
    """The code cells, once they have run in the notebook's own folder."""
    notebook, folder = nbformat.read(TOUR, as_version=4), tmp_path_factory.mktemp("jupyter")
    config = Config({"KernelManager": {"ip": "127.0.0.1"}})
    with pytest.MonkeyPatch.context() as patch:
        for variable in ("JUPYTER_DATA_DIR", "IPYTHONDIR"):  # the user's own kernels and start-up files stay out
            patch.setenv(variable, str(folder))
        patch.delenv("PYTEST_CURRENT_TEST")  # or ipykernel would miss what C code and subprocesses write
        nbclient.execute(notebook, cwd=str(TOUR.parent), config=config, timeout=600)
    return [cell for cell in notebook.cells if cell.cell_type == "code"]


def test_it_is_committed_without_outputs():
    assert not any(
        cell.get("outputs") or cell.get("execution_count") for cell in json.loads(TOUR.read_bytes())["cells"]
    )


def test_nothing_goes_to_stderr(cells):
    assert [output.text for cell in cells for output in cell.outputs if output.get("name") == "stderr"] == []


def test_each_section_shows_a_summary_a_plot_and_a_data_frame(cells):
    def kind(output):
        if "<svg" in output.data.get("image/svg+xml", ""):
            return "plot"
        html = output.data["text/html"]
        assert "<table" in html
        return "frame" if 'class="dataframe"' in html else "summary"

    assert [kind(output) for cell in cells for output in cell.outputs] == ["summary", "plot", "frame"] * 4
