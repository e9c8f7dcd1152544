"""`mtfarm serve` against one call of a loaded system, on the same sentences.

    python bench/serve.py FOLDER SENTENCES [--clients 16] [--rounds 3]

FOLDER is a saved system, and SENTENCES a text such as Multi30k's dev set. Each client keeps a
connection on loopback, and sends a sentence as soon as it has the last one's translation. The
rounds alternate between bulk and server, so that other load on the machine falls on both.
"""

import argparse
import json
import os
import statistics
import subprocess
import sys
import tempfile
import time
import warnings
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from functools import partial
from http.client import HTTPConnection

import psutil
from measure import CORES

import mtfarm
from mtfarm.core.text.line_files import read_lines


def client(address: str, langs: tuple[str, str], lines: list[str]) -> list[float]:
    """Return the milliseconds that each line took. An error ends the benchmark."""
    times, headers = [], {"Content-Type": "application/json"}
    with closing(HTTPConnection(address)) as connection:
        for line in lines:
            body = json.dumps({"q": line, "source": langs[0], "target": langs[1]}).encode()
            started = time.perf_counter()
            connection.request("POST", "/translate", body, headers)
            if "translatedText" not in (answer := json.load(connection.getresponse())):
                raise RuntimeError(answer)
            times.append(1000 * (time.perf_counter() - started))
    return times


def timed(process: psutil.Process, work: Callable[[], object]) -> tuple[float, float]:
    """Return the seconds that the work took, and those that the process spent on a core."""
    started, used = time.perf_counter(), sum(process.cpu_times()[:2])
    work()
    return time.perf_counter() - started, sum(process.cpu_times()[:2]) - used


def compare(address: str, server: psutil.Process, options: argparse.Namespace) -> None:
    translator, lines = mtfarm.load(options.folder, device="cpu"), list(read_lines(options.text))
    ask, count = partial(client, address, translator.langs), len(lines)
    translator.translate(lines[:20])
    shares, alone = [lines[n :: options.clients] for n in range(options.clients)], list[float]()
    print(f"{count:,} sentences, on {CORES} cores")
    for _ in range(options.rounds):
        alone.clear()
        bulk, bulk_cpu = timed(psutil.Process(), lambda: translator.translate(lines))
        with ThreadPoolExecutor(options.clients) as pool:
            served, served_cpu = timed(server, lambda: list(pool.map(ask, shares)))
        _, alone_cpu = timed(server, lambda: alone.extend(ask(lines[:100])))
        print(
            f"Sentences a second: bulk {count / bulk:.0f}, and {options.clients} clients "
            f"{count / served:.0f}, or {bulk / served:.0%} ({bulk_cpu / served_cpu:.0%} by CPU "
            f"time). One client: median {statistics.median(alone):.1f} ms (mean CPU time "
            f"{1000 * alone_cpu / len(alone):.1f} ms). Load average {os.getloadavg()[0]:.1f}.",
            flush=True,
        )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=os.path.abspath)
    parser.add_argument("text")
    parser.add_argument("--clients", type=int, default=16)
    parser.add_argument("--rounds", type=int, default=3)
    options = parser.parse_args()
    warnings.simplefilter("ignore")
    command = [sys.executable, "-m", "mtfarm", "serve", options.folder, "--port=0", "--device=cpu"]
    with (
        tempfile.TemporaryDirectory() as scratch,
        subprocess.Popen(command, cwd=scratch, stdout=subprocess.PIPE, text=True) as server,
    ):
        try:
            if not (server.stdout and (said := server.stdout.readline())):
                sys.exit("The server did not start.")
            compare(said.strip().rpartition("/")[2], psutil.Process(server.pid), options)
        finally:
            server.terminate()


if __name__ == "__main__":
    main()
