"""What is public is so on purpose and has a docstring, and the examples there hold."""

import inspect
import subprocess
import sys

import pytest

import girih as gr
from docstrings import OTHER_FILES, public, run_examples, undocumented

MODULES = [gr, gr.fpga, gr.graph, gr.linalg, gr.ml, gr.random, gr.table]
every_module = pytest.mark.parametrize("module", MODULES, ids=lambda module: module.__name__)


@every_module
def test_every_public_name_has_a_docstring(module):
    assert undocumented(public(module)) == []
    assert ">>>" in module.__doc__


def test_so_have_the_classes_that_only_calls_give():
    text, condition = gr.col("a").str, gr.when(gr.col("a"))
    given = [text, text.split(","), gr.col("a").dt, condition, condition.then(1), gr.__array_namespace_info__()]
    assert undocumented({type(thing).__name__: type(thing) for thing in given}) == []


@pytest.mark.parametrize("module", [*MODULES, gr.spark], ids=lambda module: module.__name__)
def test_nothing_else_looks_public(module):
    others = {name for name in vars(module) if not name.startswith("_")} - set(module.__all__)
    assert others == ({"spark"} if module is gr else set())


@every_module
def test_no_public_class_names_a_private_module(module):
    """A pickle has that name, which could then never change."""
    homes = {name: thing.__module__ for name, thing in public(module).items() if inspect.isclass(thing)}
    assert {name: home for name, home in homes.items() if home.startswith("girih") and "._" in home} == {}


def test_importing_needs_nothing_optional():
    script = "import sys, girih; print(*{'pandas', 'pyarrow', 'pyspark', 'scipy', 'sklearn'} & set(sys.modules))"
    assert subprocess.run([sys.executable, "-c", script], capture_output=True, check=True).stdout.split() == []


def test_the_examples(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    assert run_examples(OTHER_FILES) > 100
