"""What notebooks show."""

import html

import numpy as np
import pyarrow as pa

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
    shown = gr.last_run()._repr_html_()
    assert html.escape(gr.last_run().to_html()) in shown and "<style>" not in shown


def test_a_name_stays_text():
    shown = gr.table.from_arrow(pa.table({"<script>": [1]}))._repr_html_()
    assert "&lt;script&gt;" in shown and "<script>" not in shown
