"""Opening and saving."""

import errno
import io
import os

import numpy as np
import pytest

import girih as gr
from helpers import DTYPES, check_same, normal, sample


@pytest.mark.parametrize("byte_order", "<>")
@pytest.mark.parametrize("order", "CF")
@pytest.mark.parametrize("dtype", DTYPES)
def test_every_npy_layout(write, dtype, order, byte_order):
    values = sample(dtype, 4, 3, 5)
    x = gr.open(write(values.astype(values.dtype.newbyteorder(byte_order), order=order)))
    check_same(x, values)
    check_same(x[1:, ::-1, 2], values[1:, ::-1, 2])


@pytest.mark.parametrize("shape", [(), (0, 3), (7,), (3, 4, 2)])
def test_saved_bytes_are_numpys(tmp_path, shape):
    values, expected = np.asarray(sample("float32", *shape)), io.BytesIO()
    np.save(expected, values)
    gr.save(tmp_path / "out.npy", values)
    assert (tmp_path / "out.npy").read_bytes() == expected.getvalue()


@pytest.mark.parametrize("name", ["table.csv", "table.tsv", "größe 1.csv"])
def test_text_round_trip(tmp_path, name):
    values = normal(300, 4)
    gr.save(str(tmp_path / name), values)
    assert np.array_equal(gr.open(tmp_path / name), values)


def test_text_options(tmp_path):
    path = tmp_path / "table.txt"
    path.write_text("1;2\n1,5;3\n4;5,25\n")
    check_same(gr.open(path, header=True, delimiter=";", decimal=","), [[1.5, 3], [4, 5.25]])
    assert gr.open(path, header=False).shape == (3, 2)
    with pytest.raises(ValueError, match="delimiter"):
        gr.open(path, delimiter=";;")
    with pytest.raises(TypeError, match="header"):
        gr.open(path, header=0)


def test_one_file_opened_in_two_ways_is_two_arrays(tmp_path):
    path = tmp_path / "table.csv"
    path.write_text("1,2\n3,4\n5,6\n")
    with_header, without = gr.open(path, header=True), gr.open(path, header=False)
    assert gr.compute(with_header.sum(), without.sum()) == (18, 21)


def test_a_file_written_again_after_it_was_opened(write):
    x = gr.open(write(normal(40, 6)))
    write(normal(60, 5))
    with pytest.raises(gr.FormatError, match=r"x\.npy.*changed"):
        x.compute()


def test_errors_of_the_operating_system(tmp_path):
    path = tmp_path / "absent" / "x.npy"
    for call in (lambda: gr.open(path), lambda: gr.save(path, gr.ones(2))):
        with pytest.raises(FileNotFoundError) as caught:
            call()
        assert caught.value.errno == errno.ENOENT and "absent" in caught.value.filename


def test_a_short_file(write):
    path = write(normal(100, 5), "short.npy")
    os.truncate(path, 3000)
    with pytest.raises(gr.FormatError, match=r"short\.npy"):
        gr.open(path)


def test_a_late_bad_field_is_placed_and_the_old_output_survives(tmp_path):
    source, output = tmp_path / "table.csv", tmp_path / "out.npy"
    source.write_text("1.5,2\n" * 5000 + "3,what\n" + "1.5,2\n" * 5000)
    output.write_text("old")
    with pytest.raises(gr.FormatError, match=r"table\.csv: line 5001, column 2"):
        gr.save(output, gr.open(source) + 1)
    assert output.read_text() == "old" and sorted(tmp_path.iterdir()) == [output, source]


def test_an_unknown_extension(tmp_path):
    with pytest.raises((ValueError, NotImplementedError), match="npy"):
        gr.save(tmp_path / "out.xyz", gr.ones(2))
    assert not list(tmp_path.iterdir())
