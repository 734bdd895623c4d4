"""Whole kinds of fault, on other vocabularies, markers and names than those of the cases."""

import json
import warnings

import pytest
import tokenizers

import toktrace
from tests.support.cli import run
from tests.support.trained import FAMILIES, healthy, write
from toktrace.doctor.repair import repair
from toktrace.formats.json_writer import tokenizer_text

BYTE_LEVEL = {"type": "ByteLevel", "add_prefix_space": False, "trim_offsets": True}
METASPACE = {"type": "Metaspace", "replacement": "▁", "prepend_scheme": "always"}
LEGACY = [
    {"type": "Prepend", "prepend": "▁"},
    {"type": "Replace", "pattern": {"String": " "}, "content": "▁"},
]
PADDING = {
    "strategy": {"Fixed": 16},
    "direction": "Right",
    "pad_to_multiple_of": None,
    "pad_id": 3,
    "pad_type_id": 0,
    "pad_token": "<fill>",
}
TRUNCATION = {"max_length": 4, "direction": "Left", "strategy": "LongestFirst", "stride": 0}


def template(ending):
    return "{% for m in messages %}{{ m.role }}: {{ m.content }}" + ending + "{% endfor %}"


def put(**values):
    """Set values by path, with `__` for a dot. A path under `config` is the config's."""

    def change(document, config):
        for path, value in values.items():
            *parents, last = (int(key) if key.isdigit() else key for key in path.split("__"))
            target = {**document, "config": config} if parents else document
            for key in parents:
                target = target[key]
            target[last] = value

    return change


def add(content, gap=0, **flags):
    def change(document, _):
        size = len(document["model"]["vocab"])
        id_ = max(size, *(token["id"] + 1 for token in document["added_tokens"])) + gap
        plain = dict.fromkeys(("single_word", "lstrip", "rstrip", "normalized", "special"), False)
        document["added_tokens"].append({"id": id_, "content": content, **plain, **flags})

    return change


def rename(old, new):
    def change(document, _):
        document["model"]["vocab"][new] = document["model"]["vocab"].pop(old)

    return change


def both(*changes):
    return lambda document, config: [change(document, config) for change in changes]


def drop_last_merge(document, _):
    merges = document["model"]["merges"]
    merges.remove([pair for pair in merges if pair[0][0] in "▁Ġ"][-1])


def share_an_id(document, _):
    document["model"]["vocab"]["~~"] = 40


def leave_a_hole(document, _):
    vocabulary = document["model"]["vocab"]
    vocabulary["~~"] = len(vocabulary) + 2


def repeat_an_entry(document, _):
    document["model"]["vocab"].append(document["model"]["vocab"][30])


def stale_bos(document, _):
    document["post_processor"]["special_tokens"]["<go>"]["ids"] = [57]


def double_bos(document, _):
    document["post_processor"]["single"].insert(0, document["post_processor"]["single"][0])


def unlist_eos(document, _):
    del document["added_tokens"][2]


def roberta(sep_id=2, **flags):
    flags = {"trim_offsets": True, "add_prefix_space": False, **flags}
    return {"type": "RobertaProcessing", "cls": ["<go>", 1], "sep": ["<stop>", sep_id], **flags}


def split(pattern, behavior, invert=False):
    first = {"type": "Split", "pattern": {"Regex": pattern}, "behavior": behavior, "invert": invert}
    return {"type": "Sequence", "pretokenizers": [first, BYTE_LEVEL]}


legacy = put(normalizer={"type": "Sequence", "normalizers": LEGACY}, pre_tokenizer=None)

REPAIR, GUESS = "repair", "guess"


def deleting(pattern):
    return put(normalizer={"type": "Replace", "pattern": {"Regex": pattern}, "content": ""})


def untyped(document, _):
    del document["model"]["type"]


# The code, the kind of fix that rids a copy of it, the family, the change, and any text.
KINDS = [
    ("marker-unused", REPAIR, "suffix", put(model__end_of_word_suffix=None)),
    (
        "marker-unused",
        REPAIR,
        "suffix",
        put(model__end_of_word_suffix="</w>", decoder__suffix="</w>"),
    ),
    ("marker-unused", REPAIR, "wordpiece", put(model__continuing_subword_prefix="##")),
    ("marker-unused", GUESS, "bytes", put(pre_tokenizer=METASPACE)),
    ("marker-unused", GUESS, "bytes", put(pre_tokenizer={"type": "Whitespace"})),
    ("marker-unused", GUESS, "metaspace", put(pre_tokenizer=BYTE_LEVEL)),
    ("marker-unused", GUESS, "metaspace", put(pre_tokenizer=None)),
    ("marker-unused", REPAIR, "unigram", put(pre_tokenizer__replacement="▁")),
    ("marker-untrained", REPAIR, "bytes", put(model__end_of_word_suffix="</w>")),
    ("marker-untrained", REPAIR, "prefix", put(model__end_of_word_suffix="</w>")),
    *(("no-decoder", REPAIR, f, put(decoder=None)) for f in FAMILIES if f != "words"),
    ("decoder-mismatch", REPAIR, "suffix", put(decoder__suffix="</w>")),
    ("decoder-mismatch", REPAIR, "prefix", put(decoder__prefix="##")),
    (
        "decoder-mismatch",
        REPAIR,
        "wordpiece",
        put(decoder={"type": "BPEDecoder", "suffix": "</w>"}),
    ),
    ("decoder-mismatch", REPAIR, "bytes", put(decoder=METASPACE)),
    ("decoder-mismatch", REPAIR, "metaspace", put(decoder=METASPACE)),
    ("decoder-mismatch", REPAIR, "unigram", put(decoder=BYTE_LEVEL)),
    ("decoder-mismatch", REPAIR, "words", put(decoder={"type": "Fuse"})),
    ("case-mismatch", GUESS, "wordpiece", put(normalizer__lowercase=True)),
    ("characters-dropped", None, "suffix", put(model__unk_token=None)),
    (
        "characters-dropped",
        REPAIR,
        "prefix",
        both(put(model__unk_token=None, config__unk_token="[?]")),
    ),
    ("unknown-token-missing", None, "wordpiece", put(model__unk_token="[UNK]")),
    ("unknown-token-missing", None, "words", put(model__unk_token="[UNK]")),
    ("unknown-token-missing", None, "unigram", put(model__unk_id=None)),
    ("byte-symbols-missing", None, "bytes", rename("Ą", "<spare>")),
    ("byte-symbols-missing", None, "bytes", rename("ß", "<spare>")),
    ("byte-fallback-incomplete", None, "metaspace", rename("<0xE6>", "<spare>")),
    ("byte-fallback-incomplete", None, "unigram", put(model__byte_fallback=True)),
    ("byte-fallback-off", REPAIR, "metaspace", put(model__byte_fallback=False)),
    ("stage-deletes-text", None, "bytes", put(pre_tokenizer=split(r"\d", "Removed"))),
    ("word-limit-low", GUESS, "wordpiece", put(model__max_input_chars_per_word=8)),
    ("word-too-long", GUESS, "wordpiece", put(), "a " + "e" * 101),
    ("stored-truncation", REPAIR, "unigram", put(truncation=TRUNCATION)),
    ("stored-padding", REPAIR, "wordpiece", put(padding=PADDING)),
    ("stored-dropout", GUESS, "bytes", put(model__dropout=0.1)),
    ("config-cleans-spaces", REPAIR, "unigram", put(config__clean_up_tokenization_spaces=True)),
    *(("whitespace-deleted", None, family, deleting("\n")) for family in FAMILIES),
    ("whitespace-deleted", None, "bytes", put(pre_tokenizer=split("\t", "Removed"))),
    ("words-joined", None, "wordpiece", put(), "the\x0cway"),
    ("words-joined", None, "wordpiece", put(), "the\u200bway"),
    ("words-joined", None, "bytes", deleting("\u2028"), "the.\u2028way"),
    ("words-joined", None, "unigram", deleting("—"), "the—way"),
    (
        "words-joined",
        REPAIR,
        "metaspace",
        put(model__unk_token=None, model__byte_fallback=False),
        "a\x85b",
    ),
    ("text-too-long", None, "bytes", put(config__model_max_length=3), "the way of the sea"),
    ("added-token-leaves-space", None, "bytes", add("which")),
    ("added-token-leaves-space", None, "metaspace", add("of")),
    ("model-type-missing", REPAIR, "bytes", untyped),
    ("port-differs", None, "bytes", put(normalizer={"type": "Nmt"})),
    ("class-unknown", GUESS, "bytes", put(config__tokenizer_class="LLaMATokenizer")),
    ("config-refused", REPAIR, "bytes", put(config__extra_special_tokens=["<go>"])),
    ("config-overrides-file", None, "bytes", put(config__additional_special_tokens=["<x>"])),
    ("nul-in-text", None, "wordpiece", put(), "a\0b"),
    ("special-never-added", GUESS, "unigram", put(post_processor=None)),
    ("special-never-added", REPAIR, "bytes", put(config__add_eos_token=True)),
    ("special-added-anyway", None, "bytes", put(config__add_bos_token=False)),
    ("special-added-twice", REPAIR, "bytes", double_bos),
    ("stale-special-id", REPAIR, "suffix", stale_bos),
    ("stale-special-id", REPAIR, "bytes", put(post_processor=roberta(sep_id=9000))),
    ("stale-special-id", REPAIR, "bytes", put(padding={**PADDING, "pad_id": 0})),
    ("named-token-missing", None, "bytes", put(config__pad_token="<pad>")),
    (
        "config-id-mismatch",
        None,
        "bytes",
        put(config__added_tokens_decoder={7: {"content": "<go>"}}),
    ),
    ("pad-equals-eos", None, "unigram", put(config__pad_token="<stop>")),
    ("bos-doubled", None, "metaspace", put(), "<go> the"),
    ("bos-doubled", None, "wordpiece", put(post_processor=None), "<go><go>the"),
    ("eos-doubled", None, "bytes", put(post_processor=roberta()), "the<stop>"),
    (
        "space-after-special",
        GUESS,
        "unigram",
        put(pre_tokenizer__prepend_scheme="always"),
        "<stop>a",
    ),
    ("space-after-special", GUESS, "metaspace", legacy, "the<stop>the"),
    ("space-after-special", GUESS, "bytes", put(pre_tokenizer__add_prefix_space=True), "<stop>a"),
    ("id-reassigned", REPAIR, "unigram", both(add("<a>", gap=2), add("<b>", gap=5))),
    ("id-collision", None, "wordpiece", add("<a>", id=50)),
    ("id-collision", None, "bytes", both(add("<a>"), add("<b>", gap=-1))),
    ("id-collision", None, "bytes", share_an_id),
    ("added-token-garbled", REPAIR, "bytes", add("señor")),
    ("added-token-garbled", REPAIR, "bytes", add("<é>", special=True)),
    ("added-token-garbled", None, "unigram", add("<end_turn>", special=True)),
    ("added-token-vanishes", None, "wordpiece", add("\u200b", normalized=True)),
    ("added-token-cuts-word", GUESS, "bytes", add("nd")),
    ("added-inside-word", GUESS, "unigram", add("zq"), "the azqa"),
    (
        "special-needs-space",
        GUESS,
        "metaspace",
        both(legacy, put(added_tokens__2__normalized=True)),
    ),
    ("special-needs-space", GUESS, "bytes", put(added_tokens__2__single_word=True)),
    ("space-absorbed", GUESS, "bytes", put(added_tokens__2__rstrip=True), "a<stop>\nb"),
    ("space-absorbed", GUESS, "metaspace", put(added_tokens__2__lstrip=True), "a <stop>"),
    ("added-not-matched", GUESS, "bytes", add("<br>", single_word=True), "a<br>b"),
    ("added-not-matched", GUESS, "metaspace", both(legacy, add("<br>", normalized=True)), "a<br>"),
    (
        "added-matched-loosely",
        GUESS,
        "bytes",
        put(normalizer={"type": "NFKC"}, added_tokens__2__normalized=True),
        "a＜stop＞",
    ),
    ("eos-not-in-template", None, "bytes", put(config__chat_template=template("<fill>"))),
    ("eos-not-in-template", None, "unigram", put(config__chat_template=template("\n"))),
    (
        "template-marker-missing",
        None,
        "bytes",
        both(add("<|a|>"), put(config__chat_template=template("<|a|><|b|><stop>"))),
    ),
    ("template-fails", None, "bytes", put(config__chat_template="{% for %}")),
    ("marker-not-special", REPAIR, "bytes", put(added_tokens__2__special=False)),
    ("marker-typed-normal", None, "suffix", unlist_eos),
    ("class-rebuilds-pipeline", REPAIR, "metaspace", put(config__tokenizer_class="GPT2Tokenizer")),
    ("class-rebuilds-pipeline", REPAIR, "bytes", put(config__tokenizer_class="GemmaTokenizerFast")),
    ("class-rebuilds-pipeline", REPAIR, "bytes", put(config__tokenizer_class="BertTokenizer")),
    ("unreachable-tokens", GUESS, "bytes", drop_last_merge),
    ("unreachable-tokens", GUESS, "metaspace", drop_last_merge),
    ("split-mismatch", None, "bytes", put(pre_tokenizer=split(" ", "Isolated"))),
    ("vocabulary-repeats", None, "unigram", repeat_an_entry),
    ("vocabulary-holes", None, "wordpiece", leave_a_hole),
    (
        "offsets-cut",
        REPAIR,
        "bytes",
        put(
            post_processor=roberta(),
            pre_tokenizer__add_prefix_space=True,
            config__add_prefix_space=True,
        ),
    ),
    (
        "offsets-cut",
        REPAIR,
        "bytes",
        put(post_processor={"type": "Sequence", "processors": [BYTE_LEVEL, roberta()]}),
    ),
    (
        "engine-refuses",
        None,
        "suffix",
        put(decoder={"type": "BPEDecoder"}, model__end_of_word_suffix="¶"),
    ),
]


def load(folder, family, change):
    document, config = healthy(family)
    change(document, config)
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", toktrace.TokenizerWarning)
        return toktrace.load(write(folder, document, config))


def faults(tok, text=None):
    return [finding.code for finding in toktrace.diagnose(tok, text) if finding.severity != "note"]


@pytest.mark.parametrize("family", FAMILIES)
def test_a_healthy_tokenizer_has_only_notes(tmp_path, family):
    tok = load(tmp_path, family, put(config__chat_template=template("<stop>")))
    assert faults(tok, "The  quick naïve 潮 🤗,\n\tisn't it? <stop> 12345") == []


@pytest.mark.parametrize("kind", KINDS, ids=[f"{kind[0]}-{kind[2]}" for kind in KINDS])
def test_the_fault_is_found_and_the_repaired_copy_is_rid_of_it(tmp_path, kind):
    code, fix_kind, family, change, *text = kind
    tok = load(tmp_path, family, change)
    assert code in faults(tok, *text)
    assert "cannot-encode" not in faults(tok, *text)
    repaired = repair(tok._pipeline, *text)
    left = [finding for finding in repaired.remaining if finding.code == code]
    assert bool(left) == (fix_kind != REPAIR)
    if fix_kind == GUESS:
        assert left[0].fix_kind == GUESS
        assert not repaired.fixed
        repaired = repair(tok.with_options(left[0].options)._pipeline, *text)
    if fix_kind:
        saved = tokenizer_text(repaired.pipeline)
        config = repaired.pipeline.origin.configs.get("tokenizer_config.json", {})
        copy = toktrace.load(write(tmp_path, json.loads(saved), config))
        assert faults(copy, *text) == []
        engine = tokenizers.Tokenizer.from_str(saved)
        assert engine.encode("the and of").ids == copy.encode("the and of")
        assert engine.decode(engine.encode("the and of").ids).strip() == "the and of"


@pytest.mark.parametrize("flags", [(a, b) for a in (False, True) for b in (False, True)])
@pytest.mark.parametrize("text", ["the way", " the  way", "the<stop>the way"])
def test_offsets_are_called_cut_just_where_the_engine_cuts_them(tmp_path, flags, text):
    change = put(
        pre_tokenizer__add_prefix_space=flags[0], post_processor=roberta(add_prefix_space=flags[1])
    )
    tok = load(tmp_path, "bytes", change)
    encoding = tokenizers.Tokenizer.from_file(str(tmp_path / "tokenizer.json")).encode(text)
    kept = "".join(text[start:end] for start, end in encoding.offsets)
    found = [each for each in toktrace.diagnose(tok, text) if each.code == "offsets-cut"]
    is_reported = any(finding.byte_spans for finding in found)
    assert is_reported == (kept.replace(" ", "") != text.replace(" ", ""))


def test_a_text_that_cannot_be_encoded_is_a_finding(tmp_path):
    tok = load(tmp_path, "wordpiece", put(model__unk_token="[UNK]"))
    (finding,) = (each for each in toktrace.diagnose(tok, "ᚠ") if each.severity != "note")
    assert finding.code == "unknown-token-missing"
    assert "In this text" in finding.message


def test_a_typed_control_token_offers_the_other_reading(tmp_path):
    tok = load(tmp_path, "bytes", put())
    for parse, code in ((True, "control-parsed"), (False, "control-not-parsed")):
        found = toktrace.diagnose(tok, "a<stop>", parse_special=parse)
        (finding,) = (each for each in found if each.byte_spans)
        assert (finding.code, finding.severity) == (code, "note")
        assert finding.byte_spans == ((1, 7),)
        assert finding.arguments == {"parse_special": not parse}


@pytest.mark.parametrize(
    ("code", "family", "change"),
    [
        ("lossy-normalizer", "bytes", put(normalizer={**LEGACY[1], "pattern": {"Regex": r"\d"}})),
        ("lossy-normalizer", "bytes", put(normalizer={**LEGACY[1], "pattern": {"String": "``"}})),
        (
            "lossy-normalizer",
            "bytes",
            put(normalizer={"type": "Strip", "strip_left": False, "strip_right": True}),
        ),
        ("prefix-space-mismatch", "unigram", put(decoder__prepend_scheme="never")),
        ("prefix-space-mismatch", "unigram", put(pre_tokenizer__prepend_scheme="never")),
    ],
)
def test_a_mild_loss_is_noted_only_where_it_happens(tmp_path, code, family, change):
    twin, tok = (load(tmp_path, family, each) for each in (put(), change))
    assert code not in [finding.code for finding in toktrace.diagnose(twin)]
    (finding,) = (each for each in toktrace.diagnose(tok) if each.code == code)
    assert tok.decode(tok.encode(finding.example, add_special=False)) != finding.example


def test_another_space_mark_is_put_down_to_the_pre_tokenizer(tmp_path):
    finding = toktrace.diagnose(load(tmp_path, "unigram", put(pre_tokenizer__replacement="▁")))[0]
    assert finding.settings == ("pre_tokenizer.replacement",)


def test_a_flag_that_shows_in_the_file_and_the_text_is_one_finding(tmp_path):
    tok = load(tmp_path, "bytes", put(added_tokens__2__single_word=True))
    assert faults(tok, "a<stop>b") == ["special-needs-space"]


@pytest.mark.parametrize(
    "text", ["sea\xadside", "a\u200db", "the,\nway", "the \x04way", "潮\x04潮"]
)
def test_a_deleted_character_that_joins_no_words_is_no_fault(tmp_path, text):
    assert faults(load(tmp_path, "wordpiece", put()), text) == []


def test_joined_words_are_found_at_their_bytes(tmp_path):
    found = toktrace.diagnose(load(tmp_path, "wordpiece", put()), "é the\x0cway, of\u200bit")
    (finding,) = (each for each in found if each.is_fault)
    assert finding.byte_spans == ((6, 7), (14, 17))
    assert "'the\\x0cway,' is read as 'theway,'" in finding.message


@pytest.mark.parametrize(
    ("change", "is_ordinary_changed"),
    [(add("nd"), True), (put(added_tokens__2__single_word=True), False)],
)
def test_the_effects_of_a_fix_are_what_the_engine_does(tmp_path, change, is_ordinary_changed):
    tok = load(tmp_path, "bytes", change)
    (finding,) = (each for each in toktrace.diagnose(tok) if each.is_fault and each.options)
    before, after = (
        tokenizers.Tokenizer.from_str(tokenizer_text(each._pipeline))
        for each in (tok, tok.with_options(finding.options))
    )
    shown = [(each.is_ordinary, each.is_change) for each in finding.effects]
    assert shown == ([(True, True)] if is_ordinary_changed else [(True, False), (False, True)])
    for effect in finding.effects:
        assert list(effect.before.ids) == before.encode(effect.text).ids
        assert list(effect.after.tokens) == after.encode(effect.text).tokens


def test_truncation_at_the_declared_length_may_be_meant(tmp_path):
    tok = load(tmp_path, "bytes", put(truncation=TRUNCATION, config__model_max_length=4))
    assert repair(tok._pipeline, "the way of the sea").fixed == []


def test_verify_does_not_give_the_engine_a_token_that_vanishes(tmp_path):
    load(tmp_path, "wordpiece", add("\u200b", normalized=True))
    result = run("verify", tmp_path, "-t", "a")
    assert result.status == 2 and "normalizes to nothing" in result.err
