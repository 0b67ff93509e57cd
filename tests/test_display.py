"""What prompts and notebooks show."""

import html

import numpy as np

import girih as gr


def test_an_array_shows_its_shape_and_size_without_computing():
    failing = gr.zeros((3, 1000), dtype=gr.float32)[gr.arange(2_500_000)]
    assert all(
        text in failing._repr_html_() for text in ["2,500,000 \N{MULTIPLICATION SIGN} 1,000", "float32", "10.0 GB"]
    )
    assert "unknown" in failing[failing > 0]._repr_html_()
    assert ">8 B<" in gr.asarray(1.0)._repr_html_()


def test_a_plan_and_a_report_show_their_stages():
    total = gr.sum(gr.asarray(np.ones((50, 3))), axis=0)
    plan = gr.explain(total)
    assert html.escape(repr(plan)) in plan._repr_html_()
    total.compute()
    report = gr.last_run()
    above, frame = report._repr_html_().split("<iframe sandbox")
    # A notebook that is not trusted drops the frame.
    assert repr(report).splitlines()[0] in above
    assert html.escape(report.to_html().partition("<body>")[2]) in frame and "<style>" not in frame


def test_a_name_stays_text():
    shown = gr.table.from_arrow({"<script>$x$": [1]})._repr_html_()
    assert "&lt;script&gt;$x$" in shown and "<script>" not in shown and "mathjax_ignore" in shown


def test_a_wide_table_shows_its_first_and_last_columns():
    table = gr.table.from_array(gr.zeros((3, 500)))
    for shown in (repr(table), table._repr_html_()):
        assert "column_0" in shown and "column_499" in shown and "480 more" in shown and "column_250" not in shown


def test_a_query_shows_its_plan_as_lines():
    plan = gr.table.from_arrow({"n": [1]}).filter(gr.col("n") > 0).explain()
    assert isinstance(plan, str) and repr(plan) == plan and "\n" in plan


def test_what_is_unfinished_says_how_to_go_on():
    assert "agg" in repr(gr.table.from_arrow({"n": [1]}).group_by("n"))
    assert "sum" in repr(gr.group_by([0], [1]))
    assert "then" in repr(gr.when(gr.col("n") > 0))
