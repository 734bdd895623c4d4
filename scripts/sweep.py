"""Compare every code point, alone and inside a word, with each model's home engine.

    python scripts/sweep.py                    # the usual models, from the hub and by preset
    python scripts/sweep.py --folder CORPUS    # the same, from CORPUS/[models/]NAME/FILE
    python scripts/sweep.py MODEL --sample 2000

With tokenizers 1.0 installed, a file of version 1.0 is swept as that engine saves it.

Exits with 1 on any disagreement, and with 2 if a model or its engine cannot be opened.
"""

from __future__ import annotations

import argparse
import os
import platform
import random
import sys
import time
from collections.abc import Sequence
from concurrent.futures import ProcessPoolExecutor
from functools import lru_cache
from itertools import chain, repeat
from multiprocessing import get_context
from pathlib import Path

from toktrace import TokenizerError
from toktrace.engines.base import Engine, engine_errors
from toktrace.engines.reference import open_engine
from toktrace.engines.verify import run_checks
from toktrace.pipeline.flags import TEXT_ONLY
from toktrace.pipeline.pipeline import Pipeline
from toktrace.sources.resolve import open_source

# Each model's place in a folder, and its name. Llama 2's own repository needs a licence accepted.
MODELS = {
    "gpt2/tokenizer.json": "openai-community/gpt2:tokenizer.json",
    "bert-base-uncased/tokenizer.json": "google-bert/bert-base-uncased:tokenizer.json",
    "t5-small/tokenizer.json": "google-t5/t5-small:tokenizer.json",
    "t5-small/spiece.model": "google-t5/t5-small:spiece.model",
    "qwen/tokenizer.json": "Qwen/Qwen2.5-0.5B:tokenizer.json",
    "llama2/tokenizer.model": "hf-internal-testing/llama-tokenizer:tokenizer.model",
    "o200k/o200k_base.tiktoken": "o200k_base",
}
CONTEXTS = ("{}", "to{}ken")
BLOCK = 8192
MOST_SHOWN = 10


def code_points(sample: int | None, seed: int) -> list[int]:
    """A sample takes half from below U+3400, where most of the special cases are."""
    every = [*range(0xD800), *range(0xE000, 0x110000)]
    if sample is None or sample >= len(every):
        return every
    rng = random.Random(seed)
    low = rng.sample(every[:0x3400], min(sample // 2, 0x3400))
    return sorted(low + rng.sample(every[0x3400:], sample - len(low)))


@lru_cache(maxsize=1)
def both_sides(source: str) -> tuple[Pipeline, Engine]:
    pipeline = open_source(source)
    engine = open_engine(pipeline)
    return engine.converted or pipeline, engine


def sweep_block(source: str, codes: Sequence[int]) -> list[str]:
    """A line for each text on which the two sides disagree."""
    pipeline, engine = both_sides(source)
    texts = [context.format(chr(code)) for code in codes for context in CONTEXTS]
    try:
        with engine_errors():
            theirs = [engine.encode(text, TEXT_ONLY) for text in texts]
            # One decode of the whole block costs far less than one of each text.
            ids = list(chain.from_iterable(theirs))
            agree = theirs == [pipeline.encode(text, TEXT_ONLY) for text in texts]
            if agree and pipeline.decode(ids, False) == engine.decode(ids, False):
                return []
        fallback = "their ids, end to end, decode otherwise"
    except TokenizerError as error:  # The checks below say which text fails, and on which side.
        fallback = str(error)
    found = []
    for text in texts:
        wrong = (c for c in run_checks(pipeline, engine, text, TEXT_ONLY) if not c.agrees)
        if check := next(wrong, None):
            found.append(f"{check.action} {text!a}: ours {check.ours!a}, theirs {check.theirs!a}")
    return found or [f"U+{codes[0]:04X} to U+{codes[-1]:04X}: {fallback}"]


def sweep(source: str, codes: list[int], pool: ProcessPoolExecutor | None) -> bool:
    started = time.monotonic()
    _, engine = both_sides(source)
    blocks = [codes[start : start + BLOCK] for start in range(0, len(codes), BLOCK)]
    results = (pool.map if pool else map)(sweep_block, repeat(source), blocks)
    wrong = list(chain.from_iterable(results))
    print(
        f"{source}: {len(codes):,} code points, {len(wrong):,} disagreements with {engine.label} "
        f"(Python {platform.python_version()}, {time.monotonic() - started:.0f} s)",
        *wrong[:MOST_SHOWN],
        sep="\n  ",
        flush=True,
    )
    return not wrong


def usual_models(folder: Path | None, ending: str) -> list[str]:
    places = [place for place in MODELS if place.endswith(ending)]
    if folder is None:
        return [MODELS[place] for place in places]
    root = folder / "models" if (folder / "models").is_dir() else folder
    return [str(root.absolute() / place) for place in places]


def positive(text: str) -> int:
    if int(text) < 1:
        raise ValueError(text)
    return int(text)


def main(arguments: Sequence[str] | None = None) -> int:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("models", nargs="*", metavar="MODEL", help="instead of the usual ones")
    parser.add_argument("--folder", type=Path, help="where the usual models are")
    parser.add_argument("--only", default="", metavar="FILE", help="those with this file name")
    parser.add_argument("--sample", type=positive, metavar="N", help="only N code points")
    parser.add_argument("--seed", type=int, default=0, help="which sample")
    parser.add_argument("--jobs", type=positive, default=os.cpu_count() or 1, help="processes")
    options = parser.parse_args(arguments)
    codes = code_points(options.sample, options.seed)
    is_shared = options.jobs > 1 and len(codes) > BLOCK
    # The engines start threads, which a fork would leave behind.
    pool = ProcessPoolExecutor(options.jobs, get_context("spawn")) if is_shared else None
    status = 0
    try:
        for source in options.models or usual_models(options.folder, options.only):
            try:
                status = max(status, int(not sweep(source, codes, pool)))
            except TokenizerError as error:
                print(f"error: {error}", file=sys.stderr)
                status = 2
    finally:
        if pool:
            pool.shutdown(cancel_futures=True)
    return status


if __name__ == "__main__":
    sys.exit(main())
