"""Runs independent jobs here, on every core, or on a Dask cluster, with the same results."""

import time
from collections.abc import Callable, Iterator, Sequence
from typing import Any, TypeVar

from rig.errors import BadInput, Fault

Job, Done = TypeVar("Job"), TypeVar("Done")
Progress = Callable[[str, int, int], None]  # what is being done, how many are done, of how many

WORTH_WORKERS = 4.0  # seconds of work left; each worker spends one or two on starting


def spread(
    work: Callable[[Job], Done],
    jobs: Sequence[Job],
    label: str,
    progress: Progress | None = None,
    scheduler: str | None = None,
) -> list[Done]:
    """The results in the jobs' order."""
    results: list[Done] = []
    if not jobs:
        return results
    tell = progress or (lambda *_: None)
    tell(label, 0, len(jobs))
    for result in _on_cluster(work, jobs, scheduler) if scheduler else _on_cores(work, jobs):
        results.append(result)
        tell(label, len(results), len(jobs))
    return results


def _on_cores(work: Callable[[Job], Done], jobs: Sequence[Job]) -> Iterator[Done]:
    yield work(jobs[0])  # fills the compiler's cache once for all workers, so it is not timed
    began = time.perf_counter()
    for done, job in enumerate(jobs[1:], 1):
        yield work(job)
        spent, left = time.perf_counter() - began, len(jobs) - done - 1
        if left > 1 and spent > 0.2 and spent / done * left > WORTH_WORKERS:
            # Unlike multiprocessing's, these workers do not run the user's script again.
            from joblib import Parallel, delayed

            yield from Parallel(-1, return_as="generator")(map(delayed(work), jobs[done + 1 :]))
            return


def _on_cluster(work: Callable[[Job], Any], jobs: Sequence[Job], address: str) -> Iterator[Any]:
    try:
        from distributed import Client
    except ImportError:
        raise BadInput('--scheduler needs Dask: pip install "operant-rig[cluster]"') from None
    try:
        client = Client(address, timeout=10, set_as_default=False)
    except (OSError, ValueError):
        raise BadInput(
            f"--scheduler {address}: no Dask scheduler answers; give the address that "
            "`dask scheduler` prints, such as tcp://127.0.0.1:8786"
        ) from None
    with client:
        _check_workers(client, address)
        for future in [client.submit(work, job, pure=False) for job in jobs]:
            yield future.result()


def _check_workers(client: Any, address: str) -> None:
    def installed() -> str | None:  # nested, so that it travels whole to a worker without rig
        from importlib.metadata import distributions

        return next((found.version for found in distributions(name="operant-rig")), None)

    try:
        client.wait_for_workers(1, timeout=300)
    except TimeoutError:
        raise Fault(f"--scheduler {address}: no worker joined in 5 minutes; start one") from None
    for worker, version in client.run(installed).items():
        if version != installed():
            raise BadInput(f"Dask worker {worker}: install operant-rig {installed()} there too")
