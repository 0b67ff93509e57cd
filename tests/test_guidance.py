"""A new user's first mistakes are answered with the way on, and at the user's own line."""

import pytest

import girih as gr


@pytest.mark.parametrize("call", [gr.compute, gr.explain, gr.ml.PCA(1).fit, lambda table: gr.save("t.csv", table)])
def test_a_table_in_place_of_an_array(call):
    with pytest.raises(TypeError, match="to_matrix"):
        call(gr.table.from_arrow({"n": [1.0, 2.0]}))


@pytest.mark.parametrize("name", gr._OWN_NAMES)
def test_numpys_name_leads_to_ours(name):
    with pytest.raises(AttributeError, match=r"use gr\.") as caught:
        getattr(gr, name)
    assert str(caught.value).rpartition(".")[2] in gr.__all__


@pytest.mark.parametrize(
    "call",
    [
        lambda: gr.table.from_arrow({"n": [1, 2]}).select(gr.col("n") * 2).compute(),
        lambda: gr.graph.from_edges([0, 1], [1, 2]),
    ],
)
def test_tables_and_graphs_warn_of_a_device_at_the_users_line(call):
    with gr.options(device="cpu+cuda:99"), pytest.warns(gr.DeviceWarning) as said:
        call()
    assert [(one.filename, one.lineno) for one in said] == [(__file__, call.__code__.co_firstlineno)]


def test_a_fit_reports_the_copy_that_it_makes_of_a_selection():
    X = gr.sin(gr.arange(1.2e6)).reshape(-1, 4)
    with gr.options(memory="8MB"):
        gr.ml.PCA(1).fit(X[X[:, 0] > -2])
    assert gr.last_run().to_dict()["bytes_spilled"] >= X.nbytes
