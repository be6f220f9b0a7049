"""Prints the median seconds that Splink takes to search table a for one new record of b.

Usage: python time_splink_look_ups.py TRAINING_FOLDER TASK_FOLDER
"""

import statistics
import sys
import time
from pathlib import Path

import duckdb
from run_splink import LINK_THRESHOLD, trained

if __name__ == "__main__":
    con, task = duckdb.connect(), Path(sys.argv[2])
    con.sql("SET enable_progress_bar = false")
    linker, api = trained(con, Path(sys.argv[1]))
    con.read_parquet(str(task / "a.parquet")).create("stored")
    stored, seconds = api.register("stored", dataset_display_name="stored"), []
    for row in range(5):
        con.read_parquet(str(task / "b.parquet")).filter(f"id = {row}").create(f"new_{row}")
        started = time.perf_counter()
        new = api.register(f"new_{row}", dataset_display_name=f"new_{row}")
        found = linker.inference.predict_between(stored, new, threshold_match_probability=LINK_THRESHOLD)
        con.table(found.physical_name).fetchall()
        seconds.append(time.perf_counter() - started)
    print(statistics.median(seconds))
