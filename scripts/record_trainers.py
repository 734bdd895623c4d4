"""Record what TRL and unsloth make of seeded datasets, or compare toktrace with them on a model.

pip install torch trl==1.20.0 transformers==5.27.1 && pip install --no-deps unsloth_zoo==2026.10.9
python -m scripts.record_trainers              # rewrites the two recorded files
python -m scripts.record_trainers FOLDER ...   # compares, with TRL's own templates as well
"""

import argparse
import contextlib
import copy
import importlib.util
import io
import json
import logging
import sys
import tempfile
import warnings
from collections import Counter
from importlib.metadata import version
from pathlib import Path
from types import SimpleNamespace

import datasets
import jinja2
import transformers
import trl
from transformers.utils.chat_template_utils import render_jinja_template
from trl.chat_template_utils import get_training_chat_template

from tests.support.training_rows import (
    ANSWERS,
    SAMPLES,
    TEMPLATES,
    our_answer,
    random_case,
    special_pieces,
    summary,
)
from toktrace.corpus.labels import TRAINER_VERSIONS
from toktrace.corpus.labels.trl_templates import TABLE, OwnTemplate, template_hash
from toktrace.formats.load import load_path

TRL_TEMPLATES = {
    path.name: path.read_text(encoding="utf-8")
    for path in sorted(Path(trl.__file__).with_name("chat_templates").glob("*.jinja"))
}


def trl_sequences(tokenizer, options, rows):
    """From the real trainers, each built around a model of no size."""
    config = transformers.GPT2Config(n_layer=1, n_head=1, n_embd=2, n_positions=8, vocab_size=8)
    dataset = datasets.Dataset.from_list([row | {"index": i} for i, row in enumerate(rows)])
    shared = {"output_dir": tempfile.gettempdir(), "use_cpu": True, "bf16": False}
    shared |= {"max_length": options["max_length"]} if options["max_length"] else {}
    model, found = transformers.GPT2LMHeadModel(config), [[] for _ in rows]
    data = {"train_dataset": dataset, "processing_class": tokenizer}
    if "chosen" in rows[0]:
        trainer = trl.DPOTrainer(model, copy.deepcopy(model), args=trl.DPOConfig(**shared), **data)
        for row in trainer.train_dataset:
            batch = trainer.data_collator([row])
            for ids, seen, mask in zip(
                *(
                    batch[key].tolist()
                    for key in ("input_ids", "attention_mask", "completion_mask")
                ),
                strict=True,
            ):
                ids = ids[: sum(seen)]
                found[row["index"]].append(
                    (ids, [i if bit else -100 for i, bit in zip(ids, mask, strict=False)])
                )
        return found
    arguments = trl.SFTConfig(
        assistant_only_loss=options["train_on"] == "assistant",
        completion_only_loss={"all": False, "completion": True}.get(options["train_on"]),
        **shared,
    )
    for row in trl.SFTTrainer(model, args=arguments, **data).train_dataset:
        found[row["index"]].append((row["input_ids"], row["labels"]))
    return found


def unsloth_sequences(tokenizer, options, rows):
    zoo = _unsloth_module()
    limit = options["max_length"] or 2048
    arguments = SimpleNamespace(max_length=limit, dataset_num_proc=1)
    dataset = datasets.Dataset.from_list(rows)
    dataset = zoo.sft_prepare_dataset(
        SimpleNamespace(), dataset, tokenizer, arguments, False, None, "train"
    )
    columns = {
        name: [each[:limit] for each in dataset[name]]
        for name in ("input_ids", "labels")
        if name in dataset.column_names
    }
    markers = options.get("instruction_marker"), options.get("response_marker")
    if isinstance(rows[0].get("prompt"), str) and not options["train_on"] and not markers[0]:
        return [[pair] for pair in zip(columns["input_ids"], columns["labels"], strict=True)]
    label = zoo.train_on_responses_only(
        None,
        *markers,
        tokenizer=tokenizer,
        return_function=True,
        last_response_only=options["train_on"] == "last",
    )
    pairs = zip(columns["input_ids"], label(columns)["labels"], strict=True)
    return [[(ids, labels)] if set(labels) - {-100} else [] for ids, labels in pairs]


def _unsloth_module():
    """The package's `__init__` wants a GPU, and the module that prepares datasets does not."""
    if "unsloth_zoo" not in sys.modules:
        spec = importlib.util.find_spec("unsloth_zoo")
        sys.modules["unsloth_zoo"] = importlib.util.module_from_spec(spec)
    return importlib.import_module("unsloth_zoo.dataset_utils")


def their_answer(tokenizer, options, rows):
    """As `our_answer` gives it, and the error if it is "raises"."""
    tokenizer.chat_template = options["chat_template"]
    sequences = trl_sequences if options["trainer"] == "trl" else unsloth_sequences
    try:
        with contextlib.redirect_stdout(io.StringIO()):
            found = sequences(tokenizer, options, copy.deepcopy(rows))
    except Exception as error:
        return "raises", error
    return [[summary(*pair) for pair in row] for row in found], None


def cases(folder, seeds, templates):
    tokenizer, pipeline = transformers.AutoTokenizer.from_pretrained(folder), load_path(folder)
    tokenizer.pad_token = tokenizer.pad_token or tokenizer.eos_token
    # `datasets` would pickle the whole tokenizer for each step, only to name its cache.
    datasets.fingerprint.Hasher.hash = staticmethod(lambda value: "0")
    for trainer in TRAINER_VERSIONS:
        for seed in seeds:
            options, rows = random_case(seed, trainer, special_pieces(pipeline), templates)
            yield pipeline, seed, options, rows, *their_answer(tokenizer, options, rows)


def own_template(source, own):
    turns = [("user", "Hi"), ("assistant", "Hello"), ("user", "Tide?"), ("assistant", "High")]

    def rendered(template, content):
        messages = [{"role": role, "content": content(text)} for role, text in turns]
        tokens = {"bos_token": "<s>", "eos_token": "</s>"}
        return render_jinja_template(
            [messages], chat_template=template, return_assistant_tokens_mask=True, **tokens
        )

    def as_parts(text):
        return [{"type": "text", "text": text}]

    content = as_parts  # A template for images may read only parts.
    with contextlib.suppress(jinja2.TemplateError):
        content = str if "Hello" in rendered(own, str)[0][0] else as_parts
    (text,), (spans,) = rendered(own, content)
    answer = text[: max(end for _, end in spans if end <= text.index("Tide?"))]
    name = next(name for name, each in TRL_TEMPLATES.items() if each == own)
    is_alike = rendered(source, content)[0] == [text]
    return OwnTemplate(name, template_hash(own), is_alike, answer[len(answer.rstrip()) :])


def record():
    table = {}
    for source in TRL_TEMPLATES.values():
        try:
            stub = SimpleNamespace(chat_template=source)
            own = get_training_chat_template(stub, require_prefix_preservation=False)
        except ValueError:  # It has no tags, and TRL has none of its own for it.
            continue
        if own:
            table[template_hash(source)] = own_template(source, own)
    entries = (f"{json.dumps(key)}: {json.dumps(value)}" for key, value in table.items())
    TABLE.write_text("{\n" + ",\n".join(entries) + "\n}\n", encoding="utf-8")
    with ANSWERS.open("w", encoding="utf-8") as file:
        for index, model in enumerate(("byte-bpe", "split-sequence")):
            seeds = range(100 * index, 100 * index + 100)
            for _, seed, options, _, answer, _ in cases(SAMPLES / model, seeds, TEMPLATES):
                print(
                    json.dumps([TRAINER_VERSIONS[options["trainer"]], model, seed, answer]),
                    file=file,
                )


def compare(folder, seeds):
    counts = Counter()
    for templates in (TEMPLATES, TRL_TEMPLATES):
        for pipeline, seed, options, rows, theirs, error in cases(folder, seeds, templates):
            ours = our_answer(pipeline, options, rows)
            verdict = "differ" if ours != theirs else "both raise" if error else "same"
            counts[f"{options['trainer']} {verdict}"] += 1
            if ours != theirs:
                name = next(k for k, v in templates.items() if v == options["chat_template"])
                print(seed, options | {"chat_template": name}, list(rows[0]), repr(error))
                print(f"  ours   {ours}\n  theirs {theirs}", flush=True)
    print(folder, dict(sorted(counts.items())), flush=True)
    return not any("differ" in key for key in counts)


def main():
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawTextHelpFormatter
    )
    parser.add_argument("folders", nargs="*", type=Path)
    parser.add_argument("--seeds", type=int, nargs=2, default=(0, 100), metavar=("FROM", "TO"))
    arguments = parser.parse_args()
    installed = f"TRL {version('trl')}", f"unsloth-zoo {version('unsloth_zoo')}"
    if installed != tuple(TRAINER_VERSIONS.values()):
        parser.error(f"toktrace follows {TRAINER_VERSIONS}, but {installed} are installed")
    warnings.simplefilter("ignore")
    logging.disable(logging.WARNING)
    datasets.disable_progress_bars()
    if not arguments.folders:
        return record()
    verdicts = [compare(folder, range(*arguments.seeds)) for folder in arguments.folders]
    return not all(verdicts)


if __name__ == "__main__":
    raise SystemExit(main())
