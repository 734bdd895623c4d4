"""Check derived masks against hand-tagged chat templates, and try tagging the untagged ones.

    pip download --no-deps trl==1.20.0 && unzip trl-1.20.0-*.whl
    python scripts/check_masks.py trl/chat_templates [--show NAME]

Each tagged template is rendered by transformers for the expected spans, and by toktrace with its
tags taken out. Templates come without their models, so a small tokenizer is given each one's
markers as special tokens. It stops only at `</s>` and at the tokens of --stops.
"""

import argparse
import json
import re
import tempfile
from collections import Counter
from pathlib import Path

from transformers.utils.chat_template_utils import render_jinja_template

from toktrace.chat import Chat, Prompt, has_generation_tags, render_chats
from toktrace.chat.generation_tags import with_generation_tags
from toktrace.chat.samples import varied_chats
from toktrace.sources.resolve import open_source

SAMPLE = Path(__file__).parents[1] / "sample_models/models/byte-bpe/tokenizer.json"
MARKER = re.compile(r"<[|｜][\w▁:/]+[|｜]?>|<\w+\|>|<(?:start|end)_of_\w+>|\[/?[A-Z_]{4,}\]")
NAMED = {"bos_token": "<s>", "eos_token": "</s>"}
# GLM and Gemma 4 end some turns with the marker that opens the next, and their configs say so.
STOPS = "<|user|> <|observation|> <|tool_response>"
EXACT, SPACING, LATER_BY_SPACE, PAST_END, EARLIER, LATER, OTHER, UNKNOWN = KINDS = (
    "exact",
    "whitespace after the end token",
    "the tags start later, by whitespace",
    "the tags go on past the end token",
    "the tags start earlier",
    "the tags start later",
    "another difference",
    "the mask is unknown",
)


def model_for(source, stops):
    tokenizer = json.loads(SAMPLE.read_text(encoding="utf-8"))
    added = tokenizer["added_tokens"]
    ids = {token["content"]: token["id"] for token in added}
    for piece in sorted({*MARKER.findall(source), *NAMED.values()} - set(ids)):
        ids[piece] = max(*ids.values(), len(tokenizer["model"]["vocab"]) - 1) + 1
        added.append(added[0] | {"id": ids[piece], "content": piece, "special": True})
    files = {
        "tokenizer.json": tokenizer,
        "tokenizer_config.json": {**NAMED, "chat_template": source},
        "generation_config.json": {"eos_token_id": [ids[s] for s in stops if s in ids]},
    }
    with tempfile.TemporaryDirectory() as folder:
        for name, value in files.items():
            Path(folder, name).write_text(json.dumps(value), encoding="utf-8")
        return open_source(Path(folder, "tokenizer.json"))


def untagged(source):
    """A `with` block has the same scope and whitespace as a generation block."""
    return re.sub(r"(\{%[-+]?\s*(?:end)?)generation\b", r"\1with", source)


def by_transformers(source, chat):
    """The text and its trained characters, or None if the template fails."""
    try:
        (text,), (spans,) = render_jinja_template(
            [list(chat.messages)],
            chat_template=source,
            return_assistant_tokens_mask=True,
            **{**NAMED, **chat.variables},
        )
    except Exception:  # Whatever it raises, toktrace must fail too.
        return None
    return text, {at for span in spans for at in range(*span)}


def trained(prompt):
    spans = (
        [len(prompt.data[:at].decode()) for at in span.byte_span] for span in prompt.mask.spans
    )
    return {at for span in spans for at in range(*span)}


def runs(places):
    starts = sorted(at for at in places if at - 1 not in places)
    return zip(starts, sorted(at + 1 for at in places if at + 1 not in places), strict=True)


def difference(text, ours, theirs):
    """The gravest kind of difference, from KINDS, and its text."""
    found = [(EXACT, "")]
    for start, end in runs(ours - theirs):
        is_blank = text[start:end].isspace()
        kind = OTHER if end not in theirs else LATER_BY_SPACE if is_blank else LATER
        found.append((kind, text[start:end]))
    for start, end in runs(theirs - ours):
        kind = EARLIER if end in ours else OTHER
        if start - 1 in ours:
            kind = SPACING if text[start:end].isspace() else PAST_END
        found.append((kind, text[start:end]))
    return max(found, key=lambda each: KINDS.index(each[0]))


def starts_after_generation_prompt(source, prompt):
    """For each answer whose generation prompt, by transformers, starts the text: does our span
    start just there? This needs no tags."""
    chat, starts = prompt.chat, {}
    for span in prompt.mask.spans:
        starts.setdefault(span.message_index, span.byte_span[0])
    for index in filter(None, starts):
        earlier = Chat(chat.messages[:index], {**chat.variables, "add_generation_prompt": True})
        if (asked := by_transformers(source, earlier)) and prompt.text.startswith(asked[0]):
            yield index, starts[index] == len(asked[0].encode())


def marked(text, places):
    for start, end in reversed(list(runs(places))):
        text = f"{text[:start]}«{text[start:end]}»{text[end:]}"
    return repr(text[-500:])


def compare(name, source, stops, show):
    """The verdict on each chat that the template accepts."""
    chats = varied_chats()
    prompts = render_chats(model_for(untagged(source), stops), list(chats.values()))
    for (label, chat), prompt in zip(chats.items(), prompts, strict=True):
        expected = by_transformers(source, chat)
        if (expected and expected[0]) != (prompt.text if isinstance(prompt, Prompt) else None):
            raise SystemExit(f"{name}: the text of {label!r} is not that of transformers")
        if expected is None:
            continue
        if prompt.mask.source == "unknown":
            yield label, (UNKNOWN, prompt.mask.reason)
            continue
        verdict = difference(prompt.text, trained(prompt), expected[1])
        if name in show and verdict[0] not in (EXACT, SPACING):
            print(f"{name}, {label}\n ours {marked(prompt.text, trained(prompt))}")
            print(f" tags {marked(*expected)}")
        yield label, verdict


def report_agreement(templates, stops, show):
    verdicts = {name: dict(compare(name, text, stops, show)) for name, text in templates.items()}
    every = [kind for each in verdicts.values() for kind, _ in each.values()]
    print(f"{len(verdicts)} tagged templates, {len(every)} chats that they accept")
    for title, allowed in ("exactly", {EXACT}), (f"up to {SPACING}", {EXACT, SPACING}):
        chats = sum(verdict in allowed for verdict in every)
        whole = sum(all(kind in allowed for kind, _ in each.values()) for each in verdicts.values())
        print(f"  agree {title}: {chats} chats ({chats / len(every):.1%}), {whole} whole templates")
    for kind in KINDS[2:]:
        cases = [
            (n, text) for n, each in verdicts.items() for k, text in each.values() if k == kind
        ]
        texts = [text[:40] for text, _ in Counter(text for _, text in cases).most_common(4)]
        print(f"  {kind}: {len(cases)} chats of {len(dict(cases))} templates, {texts}")


def report_starts(templates, stops):
    agreed = total = 0
    for name, source in templates.items():
        chats = varied_chats()
        prompts = render_chats(model_for(untagged(source), stops), list(chats.values()))
        for label, prompt in zip(chats, prompts, strict=True):
            if isinstance(prompt, Prompt):
                for index, agrees in starts_after_generation_prompt(source, prompt):
                    agreed, total = agreed + agrees, total + 1
                    if not agrees:
                        print(f"  {name}, {label}: message {index + 1} starts elsewhere")
    print(f"{agreed} of {total} answers start where transformers' generation prompt ends")


def report_tagging(templates, stops):
    """Each tagged template is checked again, by transformers itself."""
    reasons, chats = Counter(), list(varied_chats().values())
    for name, source in templates.items():
        pipeline = model_for(source, stops)
        result = with_generation_tags(pipeline)
        reasons[result.reason or "tagged"] += 1
        if result.source is None:
            if not has_generation_tags(source):
                print(f"  {name}: {result.reason}")
            continue
        for chat, prompt in zip(chats, render_chats(pipeline, chats), strict=True):
            expected = (prompt.text, trained(prompt)) if isinstance(prompt, Prompt) else None
            if by_transformers(result.source, chat) != expected:
                raise SystemExit(f"{name}: transformers disagrees about the tagged template")
    print(f"{len(templates)} source templates")
    for reason, count in reasons.most_common():
        print(f"  {count:4} {reason}")


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("folder", type=Path, help="a folder of .jinja files")
    parser.add_argument("--stops", default=STOPS, help="more stop tokens, separated by spaces")
    parser.add_argument("--show", nargs="*", default=(), help="templates to show differences of")
    parser.add_argument("--only", choices=("masks", "starts", "tagging"))
    args = parser.parse_args()
    templates = {p.stem: p.read_text("utf-8") for p in sorted(args.folder.glob("*.jinja"))}
    if args.only in (None, "masks"):
        tagged = {name: text for name, text in templates.items() if has_generation_tags(text)}
        report_agreement(tagged, args.stops.split(), args.show)
    if args.only in (None, "starts"):
        report_starts(templates, args.stops.split())
    if args.only in (None, "tagging"):
        sources = {name: text for name, text in templates.items() if not name.endswith("_training")}
        report_tagging(sources, args.stops.split())


if __name__ == "__main__":
    main()
