"""Simulated cycles and estimated area of six programs: base, tiled, and tiled with metapipelines.

python benchmarks/fpga.py [--no-area] [NAME ...]      the table
python benchmarks/fpga.py --route NAME [--lanes N]    places and routes one design
"""

import argparse

import numpy as np

import girih as gr

VARIANTS = {"base": (False, False), "tiled": (True, False), "metapipelined": (True, True)}


def query_6(shipped, discount, quantity, price):
    """TPC-H's revenue forecast. Dates are days from 1992, and discounts hundredths."""
    is_chosen = (shipped >= 731) & (shipped < 1096) & (discount >= 5) & (discount <= 7) & (quantity < 24)
    return gr.sum(gr.where(is_chosen, price * gr.astype(discount, gr.float32), 0)) / 100


def shared_covariance(X, y, means):
    """The pass of Gaussian discriminant analysis that takes the time."""
    centred = X - gr.where(y[:, None], means[1], means[0])
    return centred.T @ centred


def kmeans_round(X, centres):
    nearest = gr.map(lambda x: gr.argmin(gr.map(lambda c: gr.sum((x - c) ** 2), centres)), X)
    return gr.group_by(nearest, X, size=len(centres)).mean()


def programs():
    """By name, each with its arguments."""
    generator = np.random.default_rng(0)

    def normal(*shape):
        return generator.standard_normal(shape, "f4")

    items = [generator.integers(low, high, 1 << 18, "i4") for low, high in [(0, 2526), (0, 11), (1, 51)]]
    return {
        "outer-product": (lambda u, v: u[:, None] * v[None, :], [normal(1024), normal(1024)]),
        "row-sums": (lambda X: gr.sum(X, axis=1), [normal(4096, 256)]),
        "matrix-product": (gr.matmul, [normal(256, 256), normal(256, 256)]),
        "query-6": (query_6, [*items, 900 + 100_000 * generator.random(1 << 18, "f4")]),
        "gda": (shared_covariance, [normal(4096, 32), normal(4096) > 0, normal(2, 32)]),
        "k-means": (kmeans_round, [normal(8192, 32), normal(8, 32)]),
    }


def compare(name, f, arguments, lanes, has_area):
    expected, base = f(*map(gr.asarray, arguments)).compute(), None
    for variant, (tiling, metapipelining) in VARIANTS.items():
        design = gr.fpga.build(f, *arguments, tiling=tiling, metapipelining=metapipelining, lanes=lanes)
        run = design.simulate(*arguments)
        assert np.abs(run.result - expected).max() <= 1e-4 * np.abs(expected).max(), f"{name}, {variant}, is wrong"
        base = base or run.cycles
        cells = [name, variant, f"{run.cycles:,}", f"{design.predict(*arguments) / run.cycles - 1:+.0%}"]
        cells += [f"{base / run.cycles:.1f}", f"{design.on_chip / 1024:.1f}"]
        cells += [f"{count:,}" for count in design.synthesize(route=False)[:4]] if has_area else []
        print("|", " | ".join(cells), "|", flush=True)


def main():
    known = programs()
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("names", nargs="*", metavar="NAME", help=", ".join(known))
    parser.add_argument("--lanes", type=int, default=32)
    parser.add_argument("--no-area", action="store_true", help="skips Yosys, which takes most of the time")
    parser.add_argument("--route", action="store_true")
    options = parser.parse_args()
    if not options.route:
        columns = ["program", "design", "cycles", "model", "gain", "KiB"]
        columns += [] if options.no_area else ["LUTs", "flip-flops", "block RAMs", "multipliers"]
        print("|", " | ".join(columns), "|\n" + "|---" * len(columns) + "|")
    for name in options.names or known:
        f, arguments = known[name]
        if options.route:
            print(name, gr.fpga.build(f, *arguments, lanes=options.lanes).synthesize(), flush=True)
        else:
            compare(name, f, arguments, options.lanes, not options.no_area)


if __name__ == "__main__":
    main()
