"""The one way that work is shared out: in this process, on more cores, or on a Dask cluster."""

from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass
from typing import Any

from gullible.errors import GullibleError
from gullible.parallel.cluster import on_cluster
from gullible.parallel.job import Job
from gullible.progress import track
from gullible.storage.runs import Checkpoints
lazy from gullible.parallel.cores import on_cores


@dataclass(frozen=True)
class Workers:
    jobs: int = 1
    scheduler: str | None = None

    def __post_init__(self) -> None:
        if self.jobs < 1:
            raise GullibleError("The number of jobs must be 1 or more.")

    def run[Shared, Task](
        self, job: Job[Shared, Task], tasks: Mapping[str, Task]
    ) -> Iterator[tuple[str, Any]]:
        """Results with their names, in whatever order they arrive."""
        if tasks and self.scheduler:
            return on_cluster(self.scheduler, job.parcel, tasks)
        if len(tasks) > 1 and self.jobs > 1:
            return on_cores(self.jobs, job.parcel, tasks)
        return ((name, job.work(job.shared, task)) for name, task in tasks.items())

    def map[Shared, Task](
        self,
        work: Callable[[Shared, Task], Any],
        shared: Shared,
        tasks: Mapping[str, Task],
        checkpoints: Checkpoints,
        what: str,
    ) -> dict[str, Any]:
        """Results by name, in the tasks' order. Each is JSON, and is checkpointed as it arrives."""
        results = {name: saved for name in tasks if (saved := checkpoints.get(name)) is not None}
        left = {name: task for name, task in tasks.items() if name not in results}
        for name, result in track(self.run(Job(work, shared), left), what, len(left)):
            results[name] = checkpoints.put(name, result)
        return {name: results[name] for name in tasks}
