"""Draws the table of races in docs/performance.md, as each race's speed over that of its best peer.

python benchmarks/chart.py docs/performance.md docs/races.svg
"""

import argparse
import re
from pathlib import Path

import matplotlib.pyplot as plt


def races(page: str) -> list[dict[str, str]]:
    """The rows of the first table whose first column is `race`, by their columns' names."""
    table = re.search(r"^\| race \|.*?\n\n", page, re.MULTILINE | re.DOTALL)[0]
    names, _, *rows = ([cell.strip(" `*") for cell in line.split("|")[1:-1]] for line in table.strip().splitlines())
    return [dict(zip(names, row, strict=True)) for row in rows]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("page", type=Path)
    parser.add_argument("picture")
    arguments = parser.parse_args()
    rows = sorted(races(arguments.page.read_text()), key=lambda row: float(row["ratio"]))
    names = [f"{row['race']}, against {row['best peer']}" for row in rows]
    ratios = [float(row["ratio"]) for row in rows]

    plt.rcParams |= {"svg.fonttype": "none", "svg.hashsalt": "races", "font.size": 9}
    figure, axis = plt.subplots(figsize=(8, 0.24 * len(rows) + 0.7), layout="constrained")
    bars = axis.barh(names, [ratio - 1 for ratio in ratios], left=1, color="#2a6f97")
    axis.bar_label(bars, [row["ratio"] for row in rows], padding=3, fontsize=8)
    axis.axvline(1, color="black", linewidth=0.8)
    ticks = [0.5, 1, 2, 5, 10, 20, 50]
    axis.set(xscale="log", xlabel="the best peer's time over Girih's", ylim=(-0.7, len(rows) - 0.3))
    axis.set_xticks(ticks, map(str, ticks))
    axis.minorticks_off()
    axis.spines[["top", "right"]].set_visible(False)
    figure.savefig(arguments.picture, metadata={"Date": None, "Creator": None})


if __name__ == "__main__":
    main()
