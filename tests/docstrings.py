"""Finds the public names that lack a docstring, and runs the examples in docstrings."""

import ast
import doctest
import functools
import inspect
from pathlib import Path

import numpy as np

import girih as gr

PACKAGE = Path(gr.__file__).parent
SPARK_FILES = sorted(PACKAGE.glob("spark/*.py"))
FPGA_FILES = [PACKAGE / "fpga.py", PACKAGE / "_hardware.py"]
OTHER_FILES = sorted(set(PACKAGE.rglob("*.py")) - {*SPARK_FILES, *FPGA_FILES})
_ROUTINES = (property, functools.cached_property, classmethod, staticmethod)


def undocumented(things):
    """Of the modules, classes and functions in a dictionary by name, and of the classes' public members."""
    missing = []
    for name, thing in things.items():
        if (callable(thing) or inspect.ismodule(thing)) and not thing.__doc__:
            missing.append(name)
        if inspect.isclass(thing) and thing.__module__.startswith("girih"):
            for member in (member for member in dir(thing) if not member.startswith("_")):
                own = inspect.getattr_static(thing, member)
                if (inspect.isfunction(own) or isinstance(own, _ROUTINES)) and not own.__doc__:
                    missing.append(f"{name}.{member}")
    return missing


def public(module):
    return {module.__name__: module} | {f"{module.__name__}.{name}": getattr(module, name) for name in module.__all__}


def run_examples(paths, **names):
    """Runs them with `gr`, `np` and `names` defined, and gives their number.

    They are found in the source, since doctest would pass over each class that has a public `__module__`.
    """
    runner = doctest.DocTestRunner(verbose=False)
    for path in paths:
        for node in ast.walk(ast.parse(path.read_text())):
            if isinstance(node, (ast.Module, ast.ClassDef, ast.FunctionDef)) and (text := ast.get_docstring(node)):
                place = getattr(node, "name", path.stem), str(path), node.body[0].lineno - 1
                runner.run(doctest.DocTestParser().get_doctest(text, {"gr": gr, "np": np, **names}, *place))
    assert runner.failures == 0, "the output has each example that failed"
    return runner.tries
