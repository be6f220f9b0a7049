"""Linking people on one and on two Ray nodes of one CPU each, on a warm connection"""

import os
import time
from collections.abc import Iterator
from unittest import mock

import numpy as np
import psutil

import erduck
from benchmarks.speed.measure import Bench, Row
from erduck import execution


def table(bench: Bench) -> Iterator[Row]:
    os.environ |= {"RAY_USAGE_STATS_ENABLED": "0", "RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER": "0"}
    import ray
    from ray.cluster_utils import Cluster

    node = {"node_ip_address": "127.0.0.1", "object_store_memory": 2 << 30}
    cluster = Cluster(initialize_head=True, head_node_args=node | {"num_cpus": 0, "include_dashboard": False})
    option = f", cluster := '{cluster.address}'"
    try:
        yield _timed(bench, "none", "")
        for nodes in (1, 2):
            cluster.add_node(num_cpus=1, **node)
            erduck.connect().execute(bench.job(bench.people(bench.rows // 10), option))  # starts the workers
            yield _timed(bench, f"{nodes}", option)
            with mock.patch.object(execution, "_MOST_COPIED", 0):
                yield _timed(bench, f"{nodes}, sharded", option)
    finally:
        ray.shutdown()
        cluster.shutdown()


def _timed(bench: Bench, nodes: str, options: str) -> Row:
    """The nodes talk over the loopback interface, so its counter shows what they move."""
    con, job = erduck.connect(), bench.job(bench.people(bench.rows), options)
    con.execute("SET enable_progress_bar = false")
    before = _counters()
    con.execute(job)
    wall, driver, total, moved = np.subtract(_counters(), before)
    return {
        "nodes": nodes,
        "wall s": f"{wall:.1f}",
        "driver's CPU s": f"{driver:.1f}",
        "all CPU s": f"{total:.1f}",
        "bytes moved per row": f"{moved / (2 * bench.rows):,.0f}",
    }


def _counters() -> list[float]:
    machine, sent = psutil.cpu_times(), psutil.net_io_counters(pernic=True)["lo"].bytes_sent
    return [time.perf_counter(), time.process_time(), machine.user + machine.system, sent]
