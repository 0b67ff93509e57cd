"""Times PCA of files far larger than the memory limit, read from the disk rather than the page cache.

    python large_pca.py FOLDER [--gigabytes 2.5 5 10 20] [--columns 512] [--memory 256]

Each file is written, measured in a fresh process and removed before the next. The exit status is 1 if an answer is
wrong or resident memory grows by more than the limit plus 64 MB. Use Linux, a release build, an idle machine and a
folder that is on a disk.
"""

import argparse
import multiprocessing
import os
import re
import sys
import tempfile
import time
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

import numpy as np

import girih as gr

COMPONENTS = 20
BLOCK_ROWS = 8192
OFFSET = 3.0
ALLOWANCE_MEGABYTES = 64
TOLERANCE = 1e-4


def known_block(columns: int) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Rows of mean zero, with exactly the variances and principal axes that are returned with them."""
    random = np.random.default_rng(0)
    noise = random.standard_normal((BLOCK_ROWS, columns))
    scores = np.linalg.qr(noise - noise.mean(axis=0))[0] * np.sqrt(BLOCK_ROWS)
    axes = np.linalg.qr(random.standard_normal((columns, columns)))[0]
    deviations = 0.98 ** np.arange(columns)
    return (scores * deviations @ axes).astype("float32"), deviations**2, axes


def write_file(path: Path, block: np.ndarray, scales: np.ndarray) -> None:
    """Writes the block once for each scale. The scales differ, so a part that is skipped changes the answer."""
    header = {"descr": block.dtype.str, "fortran_order": False, "shape": (len(scales) * len(block), block.shape[1])}
    with path.open("wb") as file:
        np.lib.format.write_array_header_1_0(file, header)
        for scale in scales:
            file.write((block * scale + np.float32(OFFSET)).data)


def evict(path: Path) -> None:
    with path.open("rb") as file:
        os.fsync(file.fileno())  # dirty pages would stay
        os.posix_fadvise(file.fileno(), 0, 0, os.POSIX_FADV_DONTNEED)


def seconds_to_read(path: Path) -> float:
    buffer, start = bytearray(8 << 20), time.perf_counter()
    with path.open("rb", buffering=0) as file:
        while file.readinto(buffer):
            pass
    return time.perf_counter() - start


def resident_megabytes(field: str) -> float:
    return int(re.search(rf"{field}:\s*(\d+)", Path("/proc/self/status").read_text())[1]) * 1024 / 1e6


def fit(path: Path, megabytes: float) -> tuple[gr.ml.PCA, float, float]:
    """The model, the seconds that it took, and the growth of resident memory in megabytes."""
    before, start = resident_megabytes("VmRSS"), time.perf_counter()
    with gr.options(memory=megabytes * 1e6, progress=False):
        model = gr.ml.PCA(COMPONENTS).fit(gr.open(path))
    return model, time.perf_counter() - start, resident_megabytes("VmHWM") - before


def measure(path: Path, gigabytes: float, columns: int, megabytes: float) -> bool:
    """Prints one row of the table, and returns whether the answer and the memory were right."""
    block, variances, axes = known_block(columns)
    scales = np.linspace(0.5, 1.5, max(1, round(gigabytes * 1e9 / block.nbytes)), dtype="float32")
    write_file(path, block, scales)
    evict(path)
    read_seconds = seconds_to_read(path)
    evict(path)
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as fresh:
        model, seconds, growth = fresh.submit(fit, path, megabytes).result()

    rows, size = len(scales) * BLOCK_ROWS, path.stat().st_size / 1e9
    expected = variances[:COMPONENTS] * np.mean(scales.astype(float) ** 2) * rows / (rows - 1)
    cosines = np.abs(np.sum(model.components_ * axes[:COMPONENTS], axis=1))
    error = np.abs(np.concatenate([model.explained_variance_ / expected, cosines, model.mean_ / OFFSET]) - 1).max()
    cells = [f"{number:.2f}" for number in (size, seconds, seconds / size, read_seconds)]
    print("|", " | ".join([*cells, f"{growth:.0f}", f"{error:.0e}"]), "|", flush=True)
    return error <= TOLERANCE and growth <= megabytes + ALLOWANCE_MEGABYTES


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("folder", type=Path, help="where the files are written")
    parser.add_argument("--gigabytes", type=float, nargs="+", default=[2.5, 5, 10, 20], help="the sizes of the files")
    parser.add_argument("--columns", type=int, default=512)
    parser.add_argument("--memory", type=float, default=256, help="the limit, in megabytes")
    arguments = parser.parse_args()
    if not COMPONENTS <= arguments.columns < BLOCK_ROWS:
        parser.error(f"--columns must be from {COMPONENTS} to {BLOCK_ROWS - 1}")

    print("| file (GB) | PCA (s) | s per GB | plain read (s) | memory growth (MB) | relative error |")
    print("|---|---|---|---|---|---|")
    failed = []
    for gigabytes in arguments.gigabytes:
        with tempfile.TemporaryDirectory(dir=arguments.folder) as folder:
            if not measure(Path(folder) / "x.npy", gigabytes, arguments.columns, arguments.memory):
                failed.append(f"{gigabytes} GB")
    if failed:
        sys.exit("a wrong answer or too much memory at " + ", ".join(failed))


if __name__ == "__main__":
    main()
