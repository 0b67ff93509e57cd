"""Arrow's strings, with leftovers where the format allows them or where nobody looks."""

import struct
from collections import Counter

import numpy as np
import pyarrow as pa
import pytest

import girih as gr
from girih import col
from girih.table import from_arrow

ROWS = 300


def inline(length, text):
    return struct.pack("<i12s", length, text)


def elsewhere(length, buffer, offset):
    return struct.pack("<i4sii", length, b"long", buffer, offset)


def with_leftovers(layout):
    """Two rows in three are null, with slots that are readable or not by turns."""
    present = np.arange(ROWS) % 3 == 0
    validity = pa.py_buffer(np.packbits(present, bitorder="little"))
    texts = [b"abc"[row % 2 :] for row in range(ROWS)]
    if layout == "string_view":
        junk = [inline(2, b"\xff\xf0"), elsewhere(99, 7, 1 << 20), elsewhere(99, 0, 4), elsewhere(14, 0, 0), bytes(16)]
        views = [inline(len(text), text) if present[row] else junk[row % 5] for row, text in enumerate(texts)]
        buffers = [b"".join(views), b"long enough for a view"]
    else:
        slots = [
            text if present[row] else [b"\xff\xf0", b"", b"old", b"\xf0"][row % 4] for row, text in enumerate(texts)
        ]
        buffers = [np.cumsum([0, *map(len, slots)], dtype="i4" if layout == "string" else "i8"), b"".join(slots)]
    return pa.Array.from_buffers(getattr(pa, layout)(), ROWS, [validity, *map(pa.py_buffer, buffers)])


def counts(table):
    return dict(zip(*table.group_by("k").agg(gr.table.len()).compute().to_pydict().values(), strict=True))


@pytest.mark.parametrize("is_dictionary", [False, True])
@pytest.mark.parametrize("layout", ["string", "large_string", "string_view"])
def test_the_slots_of_nulls_may_hold_anything(layout, is_dictionary):
    column = with_leftovers(layout)[5:-1]
    if is_dictionary:
        column = pa.DictionaryArray.from_arrays(np.arange(1000) % len(column), column)
    column.validate(full=True)
    table, texts = from_arrow(pa.table({"k": column})), column.to_pylist()

    assert counts(table) == Counter(texts)
    upper = table.select(col("k").str.to_uppercase()).compute()["k"].to_pylist()
    assert upper == [text and text.upper() for text in texts]
    assert [text for text in table.sort("k").compute()["k"].to_pylist() if text] == sorted(filter(None, texts))


def test_the_padding_of_a_view_is_no_part_of_its_string():
    views = (inline(1, b"ab\0\0\0\0\0\x01") + inline(2, b"ab")) * 16
    column = pa.Array.from_buffers(pa.string_view(), 32, [None, pa.py_buffer(views)])
    assert counts(from_arrow(pa.table({"k": column}))) == {"a": 16, "ab": 16}
