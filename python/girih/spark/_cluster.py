"""A Spark session as the engine's cluster. The engine decides what runs and what moves; this has Spark do it."""

from __future__ import annotations

import itertools
import logging
import os
import shutil
import threading
import weakref
from collections.abc import Callable, Iterable, Sequence
from functools import partial
from pathlib import Path
from typing import Any

from pyspark import RDD, SparkContext
from pyspark.sql import SparkSession

from .. import _executor, _girih
from .._girih import ClusterError
from ._jobs import Held, Job, Outcome, mapped, received, shuffled, together
from ._settings import PREFIX, Settings

_identities = itertools.count()
_lock = threading.RLock()


class _Shared:
    """What all sessions of one context have in common."""

    def __init__(self, context: SparkContext) -> None:
        self.identity = next(_identities)
        self.news = context.accumulator(_executor.News(), _executor.NewsParam())
        # It never falls, so that losing an executor changes no sum's order.
        self.most_cores = 1
        # In each folder for spills, one of our own, unless the executors cannot see it.
        self.folders: dict[str, str | None] = {}
        # The owners of the files that RDDs read, each with a weak reference to its RDD in the JVM.
        self.owners: list[tuple[Any, object]] = []


class _BroadcastFile:
    """Removes PySpark's copy of a broadcast when it is dropped, which PySpark does only when told to destroy it."""

    def __init__(self, path: str) -> None:
        weakref.finalize(self, Path(path).unlink, missing_ok=True)


class Cluster:
    """The methods from `capacity` on are called by the engine."""

    def __init__(self, session: object) -> None:
        if not isinstance(session, SparkSession):
            is_connect = type(session).__module__.startswith("pyspark.sql.connect")
            reason = "; Spark Connect has no RDDs, which Girih needs" if is_connect else f", not {session!r}"
            raise TypeError(f"cluster must be a classic SparkSession{reason}")
        self.context: SparkContext = session.sparkContext
        self._check_running()
        self.settings = Settings.of(session)
        jvm_context: Any = self.context._jsc
        # The thread's own object, so that a job group that is set later is seen too.
        self._properties = jvm_context.sc().getLocalProperties()
        with _lock:
            self.shared: _Shared = vars(self.context).get("_girih") or _Shared(self.context)
            vars(self.context)["_girih"] = self.shared

    def as_option(self) -> _girih.Cluster:
        return _girih.Cluster(self, self.settings.options, self.settings.task_memory, self.slots())

    def slots(self) -> int:
        if self.settings.tasks:
            return self.settings.tasks
        self.shared.most_cores = max(self.shared.most_cores, self.context.defaultParallelism)
        return max(self.shared.most_cores // self.settings.task_cores, 1)

    def post(self, name: str, rdd: RDD[Any], task: Callable[..., Iterable[bytes]], keeps: bool) -> Job:
        """Runs a task of `_executor` that ends with a reply on each partition, and holds its records if it `keeps`."""
        job = self._job()
        records = mapped(rdd, partial(task, self.shared.news, job.number))

        def action() -> Outcome:
            if not keeps:
                return records.collect(), None
            # Picking the replies out would take all the blocks through Python again.
            held = Held(records).cached()
            records._jrdd.count()
            return job.replies() or mapped(records, _executor.last).collect(), held

        return job.start(name, rdd.getNumPartitions(), action)

    def keep(self, owner: object, rdd: RDD[Any]) -> None:
        """Keeps `owner` while the JVM has the RDD, since what is made from that can outlive all our objects."""
        jvm: Any = self.context._jvm
        with _lock:
            self.shared.owners.append((jvm.java.lang.ref.WeakReference(rdd._jrdd.rdd()), owner))

    def capacity(self) -> tuple[int, int, int, int, int]:
        self._check_running()
        settings = self.settings
        return self.shared.identity, self.slots(), settings.task_cores, settings.result_bytes, settings.small_bytes

    def shared_folder(self, spill_dir: os.PathLike[str], is_chosen: bool) -> str | None:
        wanted, parent = self.settings.shared_storage, os.path.abspath(spill_dir)
        # On several machines, each has a temporary folder of its own.
        if not (wanted or (wanted is None and (is_chosen or self.settings.is_local))):
            return None
        with _lock:
            if parent not in self.shared.folders:
                self.shared.folders[parent] = self._new_folder(parent, is_chosen or not self.settings.is_local)
        if wanted and not self.shared.folders[parent]:
            raise ClusterError(f"{PREFIX}shared_storage is true, but {_unseen(parent)}; set the `spill_dir` option")
        return self.shared.folders[parent]

    def work(self, name: str, order: bytes, parts: int, feeds: Sequence[Held], keeps: bool) -> Job:
        neighbours = self.slots() if self.settings.is_local else self.settings.neighbours
        return self.post(name, together(self.context, feeds, parts), partial(_executor.work, order, neighbours), keeps)

    def fetch(self, held: Held, part: int) -> Job:
        def action() -> Outcome:
            # Only this partition is computed, and no Python worker sees it.
            jvm: Any = self.context._jvm
            served = jvm.PythonRDD.runJob(held.rdd._jrdd.context(), held.rdd._jrdd, [part])
            return received(served), None

        self._check_running()
        return self._job().start("fetch a result", 1, action)

    def send(self, records: list[bytes]) -> Held:
        # In a task's own description they would stay in the heap of the driver's JVM.
        broadcast = self.context.broadcast([*records, b""])
        # PySpark ends a worker whose task has not read its input to the end, even an empty one.
        rdd = mapped(together(self.context, [], 1), lambda _, none: [*none, *broadcast.value])
        self.keep(_BroadcastFile(broadcast._path), rdd)
        return Held(rdd)

    def route(self, sources: Sequence[Held], table: bytes, parts: int) -> Held:
        self._check_running()
        union = sources[0].rdd if len(sources) == 1 else self.context.union([source.rdd for source in sources])
        return Held(shuffled(mapped(union, partial(_executor.route, table)), parts))

    def _job(self) -> Job:
        with _lock:
            self.shared.owners = [(weak, owner) for weak, owner in self.shared.owners if not weak.refersTo(None)]
        return Job(self.context, self._properties, self.shared.news)

    def _check_running(self) -> None:
        if self.context._jsc is None:
            raise ClusterError("the Spark session has been stopped, and the arrays that it held have gone with it")

    def _new_folder(self, parent: str, needs_proof: bool) -> str | None:
        try:
            folder, claim = _girih.spill_folder(parent)
        except OSError as error:
            raise ClusterError(f"{parent}: cannot spill here ({error}); set the `spill_dir` option") from None
        remove = weakref.finalize(self.shared, _remove, folder, claim, os.getpid())
        if needs_proof:
            answers = mapped(together(self.context, [], 2 * self.slots()), partial(_executor.sees, folder))
            if b"n" in self._job().start("look for shared storage", 1, lambda: (answers.collect(), None)).finish()[0]:
                logging.getLogger("girih.spark").warning("%s, so tiles move through Spark", _unseen(parent))
                remove()
                return None
        return folder


def _unseen(folder: str) -> str:
    return f"the executors cannot see {folder}"


def _remove(folder: str, claim: int, process: int) -> None:
    if os.getpid() == process:
        shutil.rmtree(folder, ignore_errors=True)
        os.close(claim)
