"""Plain loops, run in parallel wherever that is proved to be safe.

python examples/loops.py
girih advise examples/loops.py
"""

import math

import numpy as np

import girih as gr


@gr.parallel
def smoothed_energy(signal, decay):
    energy = np.empty(len(signal))
    for i in range(len(signal)):
        energy[i] = math.log1p(signal[i] ** 2)
    for i in range(1, len(signal)):
        energy[i] += decay * energy[i - 1]
    return energy


@gr.parallel
def peaks(values, found):
    count = 0
    for i in range(1, len(values) - 1):
        if values[i - 1] < values[i] > values[i + 1]:
            found[count] = i
            count += 1
    return count


if __name__ == "__main__":
    signal = np.sin(np.linspace(0, 20 * np.pi, 1_000_000))
    found = np.empty(len(signal), np.int64)
    print(peaks(smoothed_energy(signal, 0.5), found), "peaks")
    print(smoothed_energy.explain())
