"""Statistics and a least-squares fit on a Dask cluster, over a table that no worker could hold."""

import argparse
import contextlib
import os
import sys
import time
from collections.abc import Iterator
from logging import WARNING

import dask
import dask.array as da
import numpy as np
from distributed import Client, Nanny, Scheduler, SpecCluster

import tinycuda as tc

MEMORY_LIMIT = 512 * 2**20  # of each worker
BY_PROCESS_MEMORY = ("spill", "pause", "terminate")
CHUNK = (2**16, 16)  # 8 MiB, of 15 features and a target
CHUNK_BYTES = CHUNK[0] * CHUNK[1] * 8

MEANS = np.linspace(-1, 1, 15)
SPREADS = np.linspace(1, 3, 15)
WEIGHTS = np.arange(15.0) - 7


def prepare() -> None:
    """Runs in the client, and in every worker as it starts."""
    da.register_chunk_type(tc.Tensor)
    da.dispatch.numel_lookup.register(tc.Tensor, lambda x, **kw: tc.ones_like(x).sum(**kw))
    if tc.cuda.is_available():
        tc.set_default_device("cuda")
        tc.cuda.set_memory_limit(MEMORY_LIMIT)


@contextlib.contextmanager
def start_cluster() -> Iterator[Client]:
    """A worker for each GPU of this machine, or else two on its CPU."""
    if count := tc.cuda.device_count():
        visible = os.environ.get("CUDA_VISIBLE_DEVICES")
        gpus = visible.split(",")[:count] if visible else map(str, range(count))
        # Judge by the chunks' sizes alone: the process's memory holds NVIDIA's libraries instead.
        settings = {f"distributed.worker.memory.{key}": False for key in BY_PROCESS_MEMORY}
    else:
        gpus, settings = ["", ""], {}

    loopback = {"host": "127.0.0.1", "dashboard": False, "dashboard_address": "127.0.0.1:0"}
    scheduler = {"cls": Scheduler, "options": loopback}
    options = loopback | {"nthreads": 1, "memory_limit": MEMORY_LIMIT, "silence_logs": WARNING}
    # Each worker sees one GPU, so a chunk that is sent from "cuda:0" arrives on the receiver's own.
    workers = {
        number: {"cls": Nanny, "options": options | {"env": {"CUDA_VISIBLE_DEVICES": gpu}}}
        for number, gpu in enumerate(gpus)
    }
    with (
        dask.config.set(settings),
        SpecCluster(workers, scheduler, silence_logs=WARNING) as cluster,
        Client(cluster) as client,
    ):
        prepare()
        client.register_worker_callbacks(prepare)
        yield client


def make_chunk(block_id: tuple[int, int]) -> tc.Tensor:
    """Stands in for reading a file. The last column depends on the others, with unit noise."""
    chunk = tc.random.default_rng(block_id[0]).standard_normal(CHUNK)
    features, target = chunk[:, :-1], chunk[:, -1]
    features[...] = features * tc.asarray(SPREADS) + tc.asarray(MEANS)
    target += features @ tc.asarray(WEIGHTS)
    return chunk


def make_table(nbytes: int) -> da.Array:
    rows = (CHUNK[0],) * (nbytes // CHUNK_BYTES)
    return da.map_blocks(make_chunk, chunks=(rows, CHUNK[1]), meta=tc.empty((0, 0)))


def analyse(table: da.Array) -> tuple[tc.Tensor, tc.Tensor, tc.Tensor]:
    """The features' means and spreads, and the weights that fit the target, in one pass."""
    features = table[:, :-1]
    means, spreads, gram = dask.compute(features.mean(0), features.std(0), table.T @ table)
    return means, spreads, tc.linalg.solve(gram[:-1, :-1], gram[:-1, -1])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--gib", type=int, default=4, help="the table's size (4)")
    gib = parser.parse_args().gib
    if gib < 1:
        parser.error(f"--gib must be at least 1, not {gib}")

    with start_cluster() as client:
        table = make_table(gib * 2**30)
        print(f"Device: {tc.get_default_device()}. Table: {len(table):,} rows, {gib} GiB")
        print(f"Workers: {len(client.nthreads())}, with {MEMORY_LIMIT >> 20} MiB each")
        start = time.perf_counter()
        results = analyse(table)
        print(f"One pass: {time.perf_counter() - start:.1f} s")

    known = {"Means": MEANS, "Spreads": SPREADS, "Weights": WEIGHTS}
    for (name, exact), result in zip(known.items(), results, strict=True):
        error = np.abs(result.numpy() - exact).max()
        print(f"{name}: on {result.device}, within {error:.1e} of the true ones")
        if not error < 5 * SPREADS.max() / len(table) ** 0.5:
            sys.exit("That is more than five standard errors away.")


if __name__ == "__main__":
    main()
