"""`girih spark-submit`: adds to the arguments and the environment, and becomes Spark's own command."""

from __future__ import annotations

import importlib.util
import json
import os
import re
import shutil
import sys
import sysconfig
from collections.abc import Sequence
from pathlib import Path
from urllib.parse import unquote, urlsplit

import girih as gr

from ._settings import PREFIX
from ._submission import Submission


def main(words: Sequence[str]) -> int:
    """Returns only if spark-submit cannot be run."""
    try:
        home, program = _find_spark()
        arguments, environment = prepare(words, home)
        sys.stdout.flush()
        os.execve(program, [str(program), *arguments], {**os.environ, **environment})
    except (OSError, ValueError) as error:
        print(f"girih: error: {error}", file=sys.stderr)
        return 1 if isinstance(error, OSError) else 2


def _find_spark() -> tuple[Path, Path]:
    """Spark's folder, and the command."""
    if home := os.environ.get("SPARK_HOME"):
        if not (program := Path(home, "bin", "spark-submit")).is_file():
            raise FileNotFoundError(f"SPARK_HOME is {home}, but there is no {program}")
        return Path(home), program
    found, package = shutil.which("spark-submit"), importlib.util.find_spec("pyspark")
    # The script that pip installs looks for its package with whichever Python is first on the path.
    if package and package.origin and (found is None or Path(found).parent == Path(sysconfig.get_path("scripts"))):
        os.environ["SPARK_HOME"] = os.path.dirname(package.origin)
        return _find_spark()
    if found is None:
        raise FileNotFoundError("spark-submit was not found; install girih[spark], or set SPARK_HOME")
    return Path(found).resolve().parents[1], Path(found)


def prepare(words: Sequence[str], home: Path) -> tuple[list[str], dict[str, str]]:
    """The arguments for spark-submit, and what to add to its environment. Of two equal options, it takes the later."""
    submission = Submission.parse(words, home)
    if submission.application is None:
        return list(words), {}
    settings, environment = _blas(submission)
    options = [word for key, value in settings.items() for word in ("--conf", f"{key}={value}")]
    application = [submission.application]
    if submission.application.endswith(".py"):
        more, path = _python_application(submission, submission.application)
        restored = json.dumps({name: os.environ.get(name) for name in environment if name.startswith("GIRIH_")})
        options, application = options + more, [str(Path(__file__).with_name("_launch.py")), restored, path]
    return [*submission.options, *options, *application, *submission.arguments], environment | _pythons(submission)


def _python_application(submission: Submission, given: str) -> tuple[list[str], str]:
    """More options, and where the driver will find the application: at a path, or by name among the Python files."""
    address = urlsplit(given)
    path = unquote(address.path) if address.scheme else given
    name = os.path.basename(path)
    options = [] if "spark.app.name" in submission.settings else ["--name", name]
    is_here = address.scheme in ("", "file")
    if is_here and not os.path.isfile(path):
        raise FileNotFoundError(f"{path}: there is no such application")
    if address.scheme == "local" or (is_here and not submission.is_cluster_mode):
        return options, os.path.abspath(path)
    files = [submission.settings.get("spark.submit.pyFiles"), given]
    return [*options, "--py-files", ",".join(filter(None, files))], name


def _pythons(submission: Submission) -> dict[str, str]:
    """This Python has Girih, so it is the default wherever the processes are on this machine."""
    if submission.is_cluster_mode or os.environ.get("PYSPARK_PYTHON") or "spark.pyspark.python" in submission.settings:
        return {}
    driver = submission.settings.get("spark.pyspark.driver.python") or os.environ.get("PYSPARK_DRIVER_PYTHON")
    if submission.master.startswith("local"):
        return {"PYSPARK_PYTHON": sys.executable}
    return {} if driver else {"PYSPARK_DRIVER_PYTHON": sys.executable}


def _blas(submission: Submission) -> tuple[dict[str, str], dict[str, str]]:
    """The settings and the environment that put Girih's BLAS, with its options, under every JVM."""
    given = submission.settings
    options = {key.removeprefix(PREFIX): value for key, value in given.items() if key.startswith(PREFIX)}
    is_wanted = options.pop("blas", "true")
    if is_wanted.lower() not in ("true", "false"):
        raise ValueError(f"{PREFIX}blas must be true or false, not {is_wanted!r}")
    if is_wanted.lower() == "false":
        return {}, {}
    try:
        option = f"-Ddev.ludovic.netlib.blas.nativeLibPath={gr.blas_library()}"
    except FileNotFoundError as error:
        print(f"girih: warning: the BLAS is left to stock Spark: {error}", file=sys.stderr)
        return {}, {}

    # Spark puts these before the extraJavaOptions, which stay the user's, whether set here or by the application.
    quoted = '"{}"'.format(re.sub(r'(["\\])', r"\\\1", option))
    keys = [f"spark.{role}.defaultJavaOptions" for role in ("driver", "executor")]
    settings = {key: f"{quoted} {given.get(key, '')}".rstrip() for key in keys}
    variables = {f"GIRIH_{name.upper()}": value for name, value in options.items() if name.isidentifier()}
    threads = {"GIRIH_THREADS": given.get("spark.task.cpus", "1")}
    scopes = {"spark.executorEnv": threads | variables}
    if submission.is_cluster_mode:
        scopes |= {"spark.yarn.appMasterEnv": variables, "spark.kubernetes.driverEnv": variables}
    for scope, own in scopes.items():
        settings |= {f"{scope}.{name}": value for name, value in own.items() if f"{scope}.{name}" not in given}
    runs_tasks = re.fullmatch(r"local(\[.*\])?", submission.master) and "GIRIH_THREADS" not in os.environ
    return settings, (threads if runs_tasks else {}) | variables


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:]))
