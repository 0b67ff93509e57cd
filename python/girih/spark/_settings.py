"""What a session's configuration says to Girih."""

from __future__ import annotations

import re
import sys
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

# The launcher needs the prefix, and runs without pyspark.
if TYPE_CHECKING:
    from pyspark.sql import SparkSession

PREFIX = "spark.girih."
# The settings that are not options of the engine.
_OWN = ("shared_storage", "tasks", "local_bytes", "blas")
_LOCAL_BYTES = "4m"
# Python, NumPy and Girih's own code take this much of a worker's memory, beside a task's limit.
_WORKER_BYTES = 256 << 20
_TASK_BYTES = 512 << 20


@dataclass(frozen=True)
class Settings:
    """`shared_storage` and `tasks` are `None` where they are to be found out. So is `task_memory` on one machine."""

    options: list[tuple[str, str]]
    shared_storage: bool | None
    tasks: int | None
    task_cores: int
    neighbours: int | None
    task_memory: int | None
    result_bytes: int
    small_bytes: int
    is_local: bool

    @staticmethod
    def of(spark: SparkSession) -> Settings:
        context = spark.sparkContext
        everything: Any = spark._jsparkSession.conf().getAll().mkString("\0")
        known = dict(entry.partition(" -> ")[::2] for entry in everything.split("\0"))
        ours = {name.removeprefix(PREFIX): text for name, text in known.items() if name.startswith(PREFIX)}
        task_cores, is_local = int(known.get("spark.task.cpus", 1)), context.master.startswith("local")

        tasks = None
        if "tasks" in ours:
            tasks = _parsed("tasks", ours["tasks"], r"[1-9]\d{0,5}", "a positive whole number", int)
        elif local := re.fullmatch(r"local-cluster\[\s*(\d+)\s*,\s*(\d+)\s*,.*", context.master):
            tasks = int(local[1]) * max(int(local[2]) // task_cores, 1)
        neighbours = (
            max(int(known["spark.executor.cores"]) // task_cores, 1) if "spark.executor.cores" in known else None
        )
        task_memory = None if is_local else _TASK_BYTES
        if python_bytes := _size("spark.executor.pyspark.memory", known.get("spark.executor.pyspark.memory", "0"), "m"):
            each = python_bytes // (neighbours or 1)
            task_memory = max(each - _WORKER_BYTES, each // 4)
        choice = _parsed(
            "shared_storage", ours.get("shared_storage", "auto"), "true|false|auto", "true, false or auto", str
        )
        return Settings(
            options=[(name, text) for name, text in ours.items() if name not in _OWN],
            shared_storage=None if choice == "auto" else choice == "true",
            tasks=tasks,
            task_cores=task_cores,
            neighbours=neighbours,
            task_memory=task_memory,
            result_bytes=_size("spark.driver.maxResultSize", known.get("spark.driver.maxResultSize", "1g"))
            or sys.maxsize,
            small_bytes=min(max(_size(PREFIX + "local_bytes", ours.get("local_bytes", _LOCAL_BYTES)), 1), 1 << 40),
            is_local=is_local,
        )


def _parsed(name: str, text: str, pattern: str, expected: str, kind: type) -> Any:
    if not re.fullmatch(pattern, text.strip().lower()):
        raise ValueError(f"{PREFIX}{name} must be {expected}, not {text!r}")
    return kind(text.strip().lower())


def _size(name: str, text: str, unit: str = "") -> int:
    """As Spark reads a size: every unit is binary, and `unit` is that of a bare number."""
    size = re.fullmatch(r"(\d+)([kmgtp]?)(b?)", text.strip().lower())
    if not size:
        raise ValueError(f"{name} must be a size, such as 4m, not {text!r}")
    prefix = size[2] if size[2] or size[3] else unit
    return int(size[1]) << 10 * ["", "k", "m", "g", "t", "p"].index(prefix)
