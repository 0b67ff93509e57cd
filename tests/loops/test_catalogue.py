"""Each function of the catalogue gets the patterns that it names, and does lifted what it does in plain Python."""

import inspect

import catalogue
import pytest
from samples import arguments, assert_same

import girih as gr

FUNCTIONS = {name: own for name, own in vars(catalogue).items() if inspect.isfunction(own) and own.__doc__}
del FUNCTIONS["sum_of"]
# Their outermost loops are parallel, but have no pattern for these types or these subscripts.
RUN_SERIALLY = {"truncated_at_each_step"}


@pytest.mark.parametrize("name", FUNCTIONS)
def test_patterns(name):
    assert " ".join(loop["pattern"] for loop in gr.parallel(FUNCTIONS[name]).explain().loops) == FUNCTIONS[name].__doc__


def test_a_file_gets_the_advice_of_its_functions():
    loops = gr.advise(catalogue.__file__).loops
    for name, function in FUNCTIONS.items():
        assert [loop for loop in loops if loop["function"] == name] == gr.parallel(function).explain().loops


@pytest.mark.parametrize(("n", "order"), [(1, "C"), (2, "C"), (7, "F"), (37, "C")])
@pytest.mark.parametrize("name", FUNCTIONS)
def test_values(name, n, order):
    function = FUNCTIONS[name]
    ours, theirs, lifted = arguments(function, n, order), arguments(function, n, order), gr.parallel(function)
    assert_same((lifted(*ours), *ours), (function(*theirs), *theirs))
    if n > 30 and not function.__doc__.startswith("sequential"):
        assert ("ran in parallel" in lifted.explain()) == (name not in RUN_SERIALLY), lifted.explain()
