"""The fixed costs: a warm call on 1,000 values, and `import girih` beyond NumPy. Each is the median of several."""

import statistics
import subprocess
import sys
import timeit

import numpy as np

import girih as gr

IMPORT = "import time, numpy; start = time.perf_counter(); import girih; print(time.perf_counter() - start)"


def main():
    x = np.random.default_rng(0).standard_normal(1000)
    assert abs(float(gr.sum(x)) - x.sum()) < 1e-9
    for name, call in [("girih", lambda: float(gr.sum(x))), ("numpy", lambda: float(np.sum(x)))]:
        print(f"a sum in {name}: {statistics.median(timeit.repeat(call, number=1000, repeat=21)) * 1e3:.1f} us")
    seconds = [float(subprocess.check_output([sys.executable, "-c", IMPORT])) for _ in range(11)]
    print(f"import girih: {statistics.median(seconds) * 1e3:.1f} ms")


if __name__ == "__main__":
    main()
