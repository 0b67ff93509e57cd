"""A Markov state model: cluster the frames of some trajectories, count transitions, and find the slow time scales.

    python markov.py TRAJECTORIES FOLDER STATES

TRAJECTORIES is a folder with a .npy file for each, of frames by features. Writes states.csv with the centres, and
timescales.csv with the implied time scales in frames, -lag / log(eigenvalue), for each lag.
"""

import argparse
from pathlib import Path

import girih as gr

LAGS, PROCESSES = (1, 2, 5, 10, 20), 3


def timescales(walks: list[gr.Array], states: int, lag: int) -> gr.Array:
    # A transition never leads from one trajectory into the next.
    steps = gr.concat([walk[:-lag] * states + walk[lag:] for walk in walks])
    counts = gr.group_by(steps, steps, size=states * states).count().reshape(states, states)
    # Counting both ways gives detailed balance. This symmetric matrix then has the transition matrix's eigenvalues.
    counts = counts + counts.T
    roots = gr.sqrt(gr.maximum(counts.sum(axis=1), 1))
    eigenvalues = gr.flip(gr.linalg.eigvalsh(counts / roots[:, None] / roots))
    return -lag / gr.log(gr.abs(eigenvalues[1 : PROCESSES + 1]))


def main(trajectories: Path, folder: Path, states: int) -> None:
    folder.mkdir(parents=True, exist_ok=True)
    paths = sorted(trajectories.glob("*.npy"))
    kmeans = gr.ml.KMeans(states).fit(gr.open(paths))
    walks = [kmeans.predict(gr.open(path)).persist() for path in paths]
    gr.save(folder / "states.csv", kmeans.cluster_centers_, rows=[f"state {number}" for number in range(states)])
    gr.save(
        folder / "timescales.csv",
        gr.stack([timescales(walks, states, lag) for lag in LAGS]),
        rows=[f"lag {lag}" for lag in LAGS],
        columns=[f"process {number + 1}" for number in range(PROCESSES)],
    )


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("trajectories", type=Path)
    parser.add_argument("folder", type=Path)
    parser.add_argument("states", type=int)
    main(**vars(parser.parse_args()))
