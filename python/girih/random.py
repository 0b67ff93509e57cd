"""Lazy random arrays.

Each element is a function of the seed, of how many arrays the generator has given before, and of its own position. So
an array takes no memory, and has the same values each time that it is computed. They are not NumPy's values, and are
not fit for cryptography. A draw in the body of a pattern is made once for all its items: draw outside, and map over it.

>>> rng = gr.random.default_rng(7)
>>> noise = rng.normal(size=(10**12, 16))
>>> float(noise[10**11, 3]) == float(noise[10**11, 3])
True
"""

from ._random import Generator, default_rng

__all__ = ["Generator", "default_rng"]
