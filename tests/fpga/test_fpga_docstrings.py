"""The examples in the docstrings of `girih.fpga`."""

from docstrings import FPGA_FILES, run_examples
from helpers import needs


@needs("fpga")
def test_the_examples(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    assert run_examples(FPGA_FILES) > 0
