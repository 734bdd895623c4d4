"""Measure toktrace beside its peers, and print a Markdown table for each part."""

import argparse
import compileall
import os
import platform
import warnings

import toktrace
import toktrace_app
from tests.benchmarks import (
    app,
    audit,
    bulk,
    comparing,
    encoding,
    page,
    processes,
    running_total,
    sizes,
    vocabulary,
)
from tests.benchmarks.inputs import Inputs, folder_argument

PARTS = {
    part.__name__: part
    for part in (
        *(app.keys, app.launch, page.page_keys),
        *(encoding.editing, running_total.unigram_keys, processes.loading, encoding.throughput),
        *(processes.memory, processes.scaling, encoding.ids, audit.audit, comparing.proving),
        vocabulary.listing,
        *(sizes.sizes, bulk.stats),
    )
}


def main():
    parser = argparse.ArgumentParser(prog="python -m tests.benchmarks", description=__doc__)
    parser.add_argument("parts", nargs="*", help=f"any of {', '.join(PARTS)}; by default all")
    parser.add_argument(
        "--folder",
        type=folder_argument,
        help="holds models/ (see inputs.py) and texts/english.txt and texts/japanese.txt; "
        "without it, models are loaded by name",
    )
    parser.add_argument("--repeats", type=int, default=5)
    arguments = parser.parse_args()
    if unknown := set(arguments.parts) - set(PARTS):
        parser.error(f"no part is called {', '.join(unknown)}")
    os.environ.update(TOKENIZERS_PARALLELISM="false", RAYON_NUM_THREADS="1")
    warnings.simplefilter("ignore")
    for package in (toktrace, toktrace_app):  # As installing does, and as the peers are.
        compileall.compile_dir(package.__path__[0], quiet=1)
    inputs, missed = Inputs(arguments.folder), 0
    print(f"Python {platform.python_version()}, {platform.machine()}, {os.cpu_count()} cores")
    for name in arguments.parts or PARTS:
        print(
            f"\n{PARTS[name].__doc__}\n\n| | toktrace | peer | ratio | at most |\n|-|-:|-:|-:|-:|"
        )
        for row in PARTS[name](inputs, arguments.repeats):
            print(row, flush=True)
            missed += not row.holds
    for name, reason in inputs.missing.items():
        print(f"\nLeft out {name}: {reason}")
    return 1 if missed else 0


raise SystemExit(main())
