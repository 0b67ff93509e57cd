import os

import numpy as np
import pytest

from helpers import normal


@pytest.fixture(scope="session", autouse=True)
def own_environment(tmp_path_factory):
    """The user's options and kernel cache must not reach the tests, or their subprocesses."""
    with pytest.MonkeyPatch.context() as patch:
        for name in [name for name in os.environ if name.startswith("GIRIH_")]:
            patch.delenv(name)
        patch.setenv("GIRIH_CACHE_DIR", str(tmp_path_factory.mktemp("kernels")))
        yield


@pytest.fixture
def write(tmp_path):
    """Saves an array as .npy and gives the path. The files are large, so they do not outlive the test."""

    def write(array, name="x.npy"):
        np.save(tmp_path / name, array)
        return tmp_path / name

    yield write
    for path in tmp_path.glob("*.npy"):
        path.unlink()


@pytest.fixture(scope="session")
def large_file(tmp_path_factory):
    """The path of a 230 MB matrix whose columns differ in mean and spread, and its mapped values."""
    path = tmp_path_factory.mktemp("large") / "large.npy"
    np.save(path, normal(600_011, 48) * np.geomspace(5, 0.5, 48) + np.arange(48))
    yield path, np.load(path, mmap_mode="r")
    path.unlink()
