"""The docstrings of `girih.spark`, and their examples."""

import girih as gr
from docstrings import SPARK_FILES, public, run_examples, undocumented


def test_every_public_name_has_a_docstring():
    assert undocumented(public(gr.spark)) == []


def test_the_examples(spark):
    assert run_examples(SPARK_FILES, spark=spark) > 0
