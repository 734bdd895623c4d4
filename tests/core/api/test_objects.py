"""An engine's object, as it stands, gives the ids and decodes that the object itself gives."""

import base64
import json
import pickle
import random
import subprocess
import sys
import warnings
from pathlib import Path

import mistral_common
import pytest
import sentencepiece
import tiktoken
import tokenizers
import transformers
from mistral_common.tokens.tokenizers.mistral import MistralTokenizer
from transformers.models.bert.tokenization_bert_legacy import BertTokenizerLegacy
from transformers.tokenization_utils_sentencepiece import SentencePieceBackend

import toktrace
from tests.support.class_folders import write_folder

MODELS = Path(__file__).parents[3] / "sample_models" / "models"
MISTRAL_V3 = (
    Path(mistral_common.__file__).parent / "data/mistral_instruct_tokenizer_240323.model.v3"
)
SP_MODEL = str(MODELS / "sp-bpe" / "tokenizer.model")
WORDS = ["tide", "Tide", " ", "  ", "é", "潮", " .", " n't", "<new>", "<tool>", "spring tide", "\n"]
CHAT = [{"role": "user", "content": "When?"}, {"role": "assistant", "content": "Now."}]

pytestmark = pytest.mark.filterwarnings("error::toktrace.TokenizerWarning")


def fast(sample="byte-bpe", cls=transformers.PreTrainedTokenizerFast):
    file = str(MODELS / sample / "tokenizer.json")
    return cls(tokenizer_file=file, bos_token="<s>", eos_token="</s>")


def texts(*more):
    rng = random.Random(0)
    return ["".join(rng.choices([*WORDS, *more], k=6)) for _ in range(20)]


def assert_follows(obj):
    """The object is called last, since a call changes it."""
    tok = pickle.loads(pickle.dumps(toktrace.load(obj)))
    for text in texts(*obj.all_special_tokens[:4]):
        ids = obj.encode(text)
        assert tok.encode(text) == ids, text
        assert tok.encode(text, add_special=False) == obj.encode(text, add_special_tokens=False)
        for skip in (False, True):
            assert tok.decode(ids, skip_special=skip) == obj.decode(ids, skip_special_tokens=skip)
    return tok


CHANGES = {
    "add_tokens": lambda obj: obj.add_tokens(["<new>", "spring tide"]),
    "flags": lambda obj: obj.add_tokens(transformers.AddedToken("tide", rstrip=True)),
    "specials": lambda obj: obj.add_special_tokens({"additional_special_tokens": ["<tool>"]}),
    "pad_token": lambda obj: obj.add_special_tokens({"pad_token": "<new>"}),
    "add_bos_token": lambda obj: setattr(obj, "add_bos_token", True),
    "splitting": lambda obj: setattr(obj, "split_special_tokens", True),
    "clean_up": lambda obj: setattr(obj, "clean_up_tokenization_spaces", True),
    "earlier call": lambda obj: obj("the tide", truncation=True, max_length=4),
}


@pytest.mark.parametrize("sample", ["byte-bpe", "wordpiece"])
def test_a_transformers_tokenizer_is_followed_through_every_change(sample):
    obj = fast(sample)
    changes = list(CHANGES.values())
    for some in (changes[:5], changes[5:]):
        for change in some:
            change(obj)
        assert_follows(obj)


@pytest.mark.parametrize(
    "name",
    ["CLIPTokenizer", "MarianTokenizer", "M2M100Tokenizer", "ByT5Tokenizer", "NllbTokenizer"],
)
def test_classes_with_code_of_their_own(name, tmp_path):
    with warnings.catch_warnings(action="ignore"):
        obj = transformers.AutoTokenizer.from_pretrained(write_folder(tmp_path, name))
    CHANGES["add_tokens"](obj), CHANGES["specials"](obj)
    if hasattr(obj, "src_lang"):
        obj.src_lang = "de" if name == "M2M100Tokenizer" else "deu_Latn"
    assert_follows(obj)


def test_the_sentencepiece_backend():
    tokens = {"unk_token": "<unk>", "bos_token": "<s>", "eos_token": "</s>"}
    obj = SentencePieceBackend(vocab_file=SP_MODEL, special_tokens_pattern="bos_eos", **tokens)
    for name in ("add_tokens", "specials", "clean_up", "splitting"):
        CHANGES[name](obj)
        assert_follows(obj)


def test_a_guessed_python_class_is_followed_with_a_warning(tmp_path):
    obj = BertTokenizerLegacy(str(write_folder(tmp_path, "BertTokenizer") / "vocab.txt"))
    obj.add_tokens(["<new>"])
    with pytest.warns(toktrace.TokenizerWarning, match="BertTokenizerLegacy: .* own _tokenize"):
        tok = assert_follows(obj)
    pair, theirs = tok.tokenize("the", "ferry"), obj("the", "ferry", return_token_type_ids=True)
    assert (pair.ids, pair.type_ids) == (theirs["input_ids"], theirs["token_type_ids"])


def test_loading_changes_nothing_and_later_changes_reach_nothing():
    obj = fast()
    obj.pad_token = "</s>"
    obj(["the tide"], truncation=True, max_length=3, padding=True, split_special_tokens=True)
    backend = obj.backend_tokenizer
    before = backend.to_str(), backend.encode_special_tokens, repr(vars(obj))
    tok = toktrace.load(obj)
    assert (backend.to_str(), backend.encode_special_tokens, repr(vars(obj))) == before
    ids = obj.encode("a <new> </s> spring tide")
    obj.add_tokens(["<new>"])
    assert tok.encode("a <new> </s> spring tide") == ids != obj.encode("a <new> </s> spring tide")


def test_an_object_needs_no_files(tmp_path):
    obj = fast()
    obj.add_tokens(["<new>"])
    obj.pad_token, obj.model_max_length, obj.truncation_side = obj.eos_token, 6, "left"
    obj.chat_template = "{% for m in messages %}{{ m.content + eos_token }}{% endfor %}"
    tok, text = toktrace.load(obj), "a <new> tide at the ferry by the café"
    tok.save(tmp_path / "saved.json")
    saved = tokenizers.Tokenizer.from_file(str(tmp_path / "saved.json"))
    assert saved.encode(text).ids == obj.encode(text)
    assert tok.tokenize(text, max_length=5).ids == obj.encode(text, truncation=True, max_length=5)
    assert {"text-too-long", "pad-equals-eos"} <= {
        each.code for each in toktrace.diagnose(obj, text)
    }
    assert tok.trace(text).to_dict()["models"][0]["tokens"]
    row = toktrace.audit(obj, [{"messages": CHAT}], train_on="all").row(1)
    assert row["input_ids"] == obj.apply_chat_template(CHAT)["input_ids"]


@pytest.mark.parametrize(
    ("change", "setting"),
    [("add_tokens", "added_tokens[<new>]"), ("splitting", "split_special_tokens")],
)
def test_compare_blames_the_change_and_takes_no_object_for_a_function(change, setting):
    changed = fast()
    assert toktrace.compare(fast(), changed).proved
    CHANGES[change](changed)
    (difference,) = toktrace.compare(fast(), changed, "a<new>b</s>").differences
    assert (difference.setting, difference.confirmed) == (setting, True)
    assert not toktrace.compare(fast(), changed).same_ids


def test_cleaning_up_spaces_is_blamed_by_name_and_saved(tmp_path):
    obj, text = fast("wordpiece"), "it ' s here , is n't it ?"
    CHANGES["clean_up"](obj)
    result = toktrace.compare(fast("wordpiece"), obj, text)
    assert "clean_up_tokenization_spaces" in result.differences[0].cause
    toktrace.load(obj).save(tmp_path / "saved.json")
    saved, ids = tokenizers.Tokenizer.from_file(str(tmp_path / "saved.json")), obj.encode(text)
    assert saved.decode(ids, skip_special_tokens=False) == obj.decode(ids)


def test_a_users_own_class_that_looks_up_characters():
    pieces = ["<unk>", *"tide "]

    class Letters(transformers.PythonBackend):
        vocab_size = len(pieces)

        def get_vocab(self):
            return {piece: id_ for id_, piece in enumerate(pieces)} | self.added_tokens_encoder

        def _tokenize(self, text):
            return list(text)

        def _convert_token_to_id(self, token):
            return pieces.index(token) if token in pieces else 0

        def _convert_id_to_token(self, index):
            return pieces[index]

    obj = Letters(unk_token="<unk>", special_tokens_pattern="none")
    obj.add_tokens(["<new>"])
    with pytest.warns(toktrace.TokenizerWarning, match="Letters: toktrace does not run its own"):
        assert_follows(obj)


def test_a_models_own_class_around_tiktoken():
    ranks = {bytes([byte]): byte for byte in range(256)} | {b"ti": 256}

    class Wrapping(transformers.PythonBackend):
        vocab_size = 258

        def __init__(self):
            self.model = tiktoken.Encoding(
                "own", pat_str=r"\w+|\W", mergeable_ranks=ranks, special_tokens={"<tool>": 257}
            )
            super().__init__(special_tokens_pattern="none")

        def get_vocab(self):
            return {str(id_): id_ for id_ in range(258)}

        def _tokenize(self, text):
            return list(map(str, self.model.encode(text, allowed_special="all")))

        def _convert_token_to_id(self, token):
            return int(token)

        def _decode(self, token_ids, skip_special_tokens=False, **_):
            return self.model.decode([i for i in token_ids if i < 257 or not skip_special_tokens])

    with pytest.warns(toktrace.TokenizerWarning, match="the two agree on"):
        assert_follows(Wrapping())


def test_a_processor_gives_its_tokenizer_and_its_own_template():
    class Processor(transformers.ProcessorMixin):
        def __init__(self):
            self.tokenizer, self.chat_template = fast(), "{{ messages[0].content }}!"

    processor = Processor()
    assert toktrace.load(processor).chat(CHAT).ids == processor.tokenizer.encode(
        "When?!", add_special_tokens=False
    )
    assert processor.tokenizer.chat_template is None


class Lowering(transformers.PreTrainedTokenizerFast):
    def _encode_plus(self, text, **arguments):
        return super()._encode_plus(text.lower(), **arguments)


def test_a_subclass_with_other_ids_is_refused_by_name_but_can_be_compared():
    obj = fast(cls=Lowering)
    with pytest.raises(toktrace.TokenizerError, match=r"Lowering: .* its own _encode_plus gives"):
        toktrace.load(obj)
    with pytest.warns(toktrace.TokenizerWarning, match="only its ids are compared") as caught:
        result = toktrace.compare(obj, fast().encode, "Tide")
    assert not result.same and caught[0].filename == __file__


def test_a_subclass_is_warned_of_only_if_it_replaces_encoding_or_decoding():
    class Plain(transformers.PreTrainedTokenizerFast):
        def describe(self): ...

    class Rare(Plain):
        def _encode_plus(self, text, **arguments):
            return super()._encode_plus(text.replace("☃☃", ""), **arguments)

    class Shouting(Plain):
        def _decode(self, *arguments, **named):
            return super()._decode(*arguments, **named).upper()

    assert_follows(fast(cls=Plain))
    for cls, told in ((Rare, "not run its own _encode_plus"), (Shouting, "_decode decodes other")):
        with pytest.warns(toktrace.TokenizerWarning, match=told) as caught:
            toktrace.diagnose(fast(cls=cls))
        assert caught[0].filename == __file__


def test_tokenizers_applies_its_truncation_padding_and_splitting():
    obj = tokenizers.Tokenizer.from_file(str(MODELS / "wordpiece" / "tokenizer.json"))
    obj.add_tokens(["<new>"])
    obj.enable_truncation(9, direction="left")
    obj.enable_padding(length=12)
    obj.encode_special_tokens = True
    tok = toktrace.load(obj)
    assert all(tok.encode(text) == obj.encode(text).ids for text in texts("[SEP]"))


def test_a_tokenizers_wrapper_just_trained():
    obj = tokenizers.ByteLevelBPETokenizer(lowercase=True)
    obj.train_from_iterator(texts(), vocab_size=300, show_progress=False)
    tok = toktrace.load(obj)
    assert all(tok.encode(text) == obj.encode(text).ids for text in texts("x"))
    obj.model.dropout = 0.5
    with pytest.warns(toktrace.TokenizerWarning, match="dropout makes the engine's ids random"):
        toktrace.load(obj)


def test_a_component_in_python_is_refused():
    class Splitter:
        def pre_tokenize(self, pieces): ...

    obj = tokenizers.Tokenizer.from_file(str(MODELS / "wordpiece" / "tokenizer.json"))
    obj.pre_tokenizer = tokenizers.pre_tokenizers.PreTokenizer.custom(Splitter())
    with pytest.raises(toktrace.TokenizerError, match=r"written in Python.*PreTokenizer"):
        toktrace.load(obj)


def test_tiktoken():
    ranks = {bytes([byte]): byte for byte in range(256)} | {b"ti": 256, b"de": 257, b"tide": 300}
    obj = tiktoken.Encoding(
        "tiny", pat_str=r" ?\p{L}+|\S|\s", mergeable_ranks=ranks, special_tokens={"<tool>": 400}
    )
    tok = toktrace.load(obj)
    for text in texts():
        assert tok.encode(text) == obj.encode(text, allowed_special="all")
        assert tok.encode(text, parse_special=False) == obj.encode_ordinary(text)
        assert tok.decode(tok.encode(text)) == text


@pytest.mark.parametrize("options", [{}, {"add_bos": True}, {"add_eos": True, "out_type": str}])
def test_sentencepiece_adds_what_the_object_adds(options):
    obj = sentencepiece.SentencePieceProcessor(model_file=SP_MODEL, **options)
    tok = toktrace.load(obj)
    retyped = tok.with_options({"pieces[</s>].type": "CONTROL", "pieces[▁Hello].type": "UNUSED"})
    for text in texts():
        assert tok.encode(text) == obj.encode(text, out_type=int) == retyped.encode(text)


def test_sentencepiece_that_cannot_be_followed():
    with pytest.raises(toktrace.TokenizerError, match="has no model"):
        toktrace.load(sentencepiece.SentencePieceProcessor())
    with pytest.raises(toktrace.TokenizerError, match="reverse=True"):
        toktrace.load(sentencepiece.SentencePieceProcessor(model_file=SP_MODEL, reverse=True))
    with pytest.warns(toktrace.TokenizerWarning, match="enable_sampling makes its ids random"):
        toktrace.load(sentencepiece.SentencePieceProcessor(SP_MODEL, enable_sampling=True))


def test_mistral_common_at_each_level(tmp_path):
    vocab = [bytes([byte]) for byte in range(256)] + [b"ti", b"de", b"tide"]
    entries = [
        {"rank": rank, "token_bytes": base64.b64encode(data).decode(), "token_str": None}
        for rank, data in enumerate(vocab)
    ]
    config = {"pattern": r" ?\p{L}+|\S|\s", "num_vocab_tokens": 259, "version": "v3"}
    config |= {"default_vocab_size": 359, "default_num_special_tokens": 100}
    path = tmp_path / "tekken.json"
    path.write_text(json.dumps({"config": config, "vocab": entries}))
    whole = MistralTokenizer.from_file(str(path))
    assert_follows(transformers.MistralCommonBackend(path, mode="finetuning"))
    path.unlink()
    tekken, old = whole.instruct_tokenizer.tokenizer, MistralTokenizer.from_file(str(MISTRAL_V3))
    for obj, inner in (
        *((each, tekken) for each in (whole, whole.instruct_tokenizer, tekken)),
        (old, old.instruct_tokenizer.tokenizer),
    ):
        tok = toktrace.load(obj)
        assert all(tok.encode(it) == inner.encode(it, True, False) for it in texts("[INST]"))


@pytest.mark.parametrize("value", [None, 3, {}, tokenizers.models.BPE(), tokenizers.Tokenizer])
def test_what_is_no_tokenizer_is_a_type_error(value):
    for call in (toktrace.load, toktrace.diagnose):
        with pytest.raises(TypeError, match="transformers, tokenizers, tiktoken"):
            call(value)


def test_no_other_engine_is_imported():
    script = f"""
import sys, sentencepiece, toktrace
obj = sentencepiece.SentencePieceProcessor(model_file={SP_MODEL!r})
str(toktrace.compare(obj, toktrace.load(obj), "a")), str(toktrace.diagnose(obj))
print(*{{"transformers", "tokenizers", "tiktoken", "mistral_common", "rich"}} & set(sys.modules))
"""
    done = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True)
    assert (done.stdout, done.stderr) == ("\n", "")


def test_a_vocabulary_that_is_not_unicode_is_blamed_and_not_a_text(tmp_path):
    from transformers.models.bert.tokenization_bert_legacy import BertTokenizerLegacy

    (tmp_path / "vocab.txt").write_text("[UNK]\na\n")
    engine = BertTokenizerLegacy(str(tmp_path / "vocab.txt"))
    engine.vocab["\ud800"] = 9
    with pytest.raises(toktrace.TokenizerError, match="its vocabulary holds lone surrogates"):
        toktrace.load(engine)
