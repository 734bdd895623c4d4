"""The example notebook runs in a real kernel, and every result in it shows as HTML and as text."""

from pathlib import Path

import nbformat
from nbclient import NotebookClient

NOTEBOOK = Path(__file__).parents[1] / "examples" / "notebook.ipynb"


def test_the_notebook_runs(tmp_path, monkeypatch):
    for name in ("IPYTHONDIR", "JUPYTER_DATA_DIR", "JUPYTER_RUNTIME_DIR"):
        monkeypatch.setenv(name, str(tmp_path))
    monkeypatch.setenv("HF_HUB_OFFLINE", "1")
    notebook = nbformat.read(NOTEBOOK, as_version=4)
    NotebookClient(notebook, timeout=300, resources={"metadata": {"path": tmp_path}}).execute()
    setup, *cells = (cell for cell in notebook.cells if cell.cell_type == "code")
    assert setup.execution_count == 1 and len(cells) >= 8
    for cell in cells:
        (output,) = cell.outputs  # A warning would be another.
        assert 'class="toktrace' in output.data["text/html"], cell.source
        assert output.data["text/plain"].count("\n") > 1, cell.source
