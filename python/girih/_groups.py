"""Items in groups by their keys, and the folds over each group."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any, SupportsIndex

from . import _girih
from ._array import Array, Operand, wrap
from ._bodies import check_outline, flatten, keeping, length_node, rebuild
from ._convert import array_node
from ._girih import Node


def group_by(keys: Operand, values: object, size: SupportsIndex | Array | None = None) -> GroupBy:
    """Sorts the items along the first axis of `values` into groups, by the vector `keys`.

    With `size`, the groups are `0..size`, and any other key is an `IndexError` when the result is computed. Without it,
    there is a group for each distinct key, and each method gives the sorted keys and its result as a pair.

    >>> gr.group_by([2, 0, 2], [1.0, 5, 3], size=3).mean().compute()
    array([ 5., nan,  2.])
    >>> gr.compute(*gr.group_by([70, -1, 70], [1, 5, 3]).sum())
    (array([-1, 70]), array([5, 4]))
    """
    node = array_node(keys)
    if size is None:
        return GroupBy(_girih.Groups(node, None), values, node)
    return GroupBy(_girih.Groups(node, length_node("size", size)), values)


class GroupBy:
    """Items and their groups, from `gr.group_by`. Each method gives one item for each group."""

    __module__ = "girih"

    def __init__(self, groups: _girih.Groups, values: object, keys: Node | None = None) -> None:
        """The `keys` are given if the results start with the distinct ones."""
        self._groups, self._template, self._values = groups, values, flatten(values)
        if not self._values:
            raise ValueError("group_by needs at least one array of values")
        self._keys = None if keys is None else wrap(groups.aggregate("keys", keys))
        # Counting by each array checks its length and the keys now.
        self._counts = [self._groups.aggregate("count", values) for values in self._values]

    def __repr__(self) -> str:
        return "<items in groups; go on with count, sum, mean, min, max or reduce>"

    def _with_keys(self, results: object) -> Any:
        return results if self._keys is None else (self._keys, results)

    def _each(self, name: str) -> Any:
        results = [self._groups.aggregate(name, values) for values in self._values]
        return self._with_keys(rebuild(self._template, results))

    def count(self) -> Any:
        """The number of items in each group."""
        return self._with_keys(wrap(self._counts[0]))

    def sum(self) -> Any:
        """Each group's sum, with the types of `gr.sum`."""
        return self._each("sum")

    def mean(self) -> Any:
        """Each group's mean. An empty group gives NaN."""
        return self._each("mean")

    def min(self) -> Any:
        """Each group's least elements. An empty group gives infinity, or the greatest integer of the type."""
        return self._each("min")

    def max(self) -> Any:
        """Each group's greatest elements. An empty group gives minus infinity, or the least integer of the type."""
        return self._each("max")

    def reduce(self, f: Callable[[Any, Any], object], identity: object) -> Any:
        """Each group's items combined in order, as by `gr.reduce`. An empty group gives the identity.

        >>> gr.group_by([0, 1, 0], [2, 5, 3], size=3).reduce(gr.multiply, 1).compute()
        array([6, 5, 1])
        """
        check_outline("the identity", identity, self._template)
        results = self._groups.reduce(keeping(f, (self._template, self._template)), self._values, flatten(identity))
        return self._with_keys(rebuild(self._template, results))
