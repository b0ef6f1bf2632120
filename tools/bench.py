"""Measure rvemu beside its peers, as ratios within one run. docs/performance.md has the method.

python tools/bench.py [BENCHMARK ...] [--repeats N]
"""

import argparse
import importlib
import pkgutil
import tempfile
from pathlib import Path

import benchmarks
from benchmarks import Bench, Missing


def main() -> None:
    names = [module.name for module in pkgutil.iter_modules(benchmarks.__path__)]
    parser = argparse.ArgumentParser(description="Measure rvemu beside its peers.")
    parser.add_argument("benchmark", nargs="*", help=f"any of {', '.join(names)}; by default all")
    parser.add_argument("--repeats", type=int, default=3, help="each time is the best of so many")
    args = parser.parse_args()
    if unknown := set(args.benchmark) - set(names):
        parser.error(f"there is no benchmark called {min(unknown)}")
    print("| Benchmark | rvemu | Peer | Ratio | Goal |\n|---|---|---|---:|---|")
    with tempfile.TemporaryDirectory() as folder:
        bench = Bench(Path(folder), args.repeats)
        for name in args.benchmark or names:
            try:
                for row in importlib.import_module(f"benchmarks.{name}").measure(bench):
                    print(row, flush=True)
            except Missing as missing:
                print(f"| {name} | | {missing} | | |", flush=True)


if __name__ == "__main__":
    main()
