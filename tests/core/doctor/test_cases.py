"""Each reported fault is diagnosed, and its healthy twin is not."""

import json
import warnings

import pytest

import toktrace
from tests.support.cases import CASES, model_path
from toktrace.doctor.file_checks.tokenizer_class import rebuilt_as
from toktrace.doctor.subject import Subject
from toktrace.doctor.transformers_classes import built_by
from toktrace.pipeline.flags import EncodeFlags
from toktrace.services.doctor import Examination

EXPECTED = {
    "added-bytelevel-garbled": ("added-token-garbled", "error"),
    "added-id-gap": ("id-reassigned", "error"),
    "added-inside-word": ("added-inside-word", "warning"),
    "class-overrides-file": ("class-rebuilds-pipeline", "error"),
    "class-swaps-split": ("class-rebuilds-pipeline", "warning"),
    "class-too-new": ("class-unknown", "warning"),
    "cleanup-spaces": ("config-cleans-spaces", "warning"),
    "double-bos": ("bos-doubled", "warning"),
    "empty-tool-calls": ("empty-field-fails", "error"),
    "gguf-missing-pre": ("gguf-pre-missing", "error"),
    "ignore-merges": ("unreachable-tokens", "warning"),
    "line-ends-deleted": ("whitespace-deleted", "warning"),
    "model-type-missing": ("model-type-missing", "warning"),
    "no-decoder": ("no-decoder", "error"),
    "no-post-processor": ("special-never-added", "warning"),
    "no-unk-drops-text": ("characters-dropped", "error"),
    "nul-in-text": ("nul-in-text", "warning"),
    "offsets-trimmed": ("offsets-cut", "warning"),
    "pad-equals-eos": ("pad-equals-eos", "warning"),
    "space-after-special": ("space-after-special", "warning"),
    "spm-control-in-text": ("control-not-parsed", "warning"),
    "spm-normalizer-lossy": ("text-normalized", "note"),
    "stream-drops-spaces": ("stream-drops-spaces", "note"),
    "stream-splits-utf8": ("stream-splits-character", "note"),
    "suffix-lost-in-training": ("marker-untrained", "error"),
    "template-lacks-first-space": ("turn-ids-differ", "note"),
    "template-rewrites-history": ("history-rewritten", "warning"),
    "truncation-baked-in": ("stored-truncation", "warning"),
    "vocab-blank-lines": ("vocabulary-blank-lines", "error"),
}


def showing(*places):
    return [slug for slug, case in CASES.items() if case["shows"] in places]


def load(slug, *, fixed=False):
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", toktrace.TokenizerWarning)
        return toktrace.load(model_path(slug, fixed=fixed), preset=CASES[slug].get("preset"))


def diagnose(slug, *, fixed=False, with_text=True):
    case = CASES[slug]["fixed"] if fixed else CASES[slug]
    if with_text and "messages" in case:
        pipeline, messages = load(slug, fixed=fixed)._pipeline, json.dumps(case["messages"])
        return Examination(pipeline, messages, is_chat=True).findings()
    text = case["text"] if with_text else None
    return toktrace.diagnose(load(slug, fixed=fixed), text, add_special=case["add_special"])


def faults(findings):
    return {finding.code for finding in findings if finding.severity != "note"}


@pytest.mark.parametrize("slug", showing("file", "text"))
def test_the_fault_is_named_with_its_cause(slug):
    case, (code, severity) = CASES[slug], EXPECTED[slug]
    found = diagnose(slug, with_text=case["shows"] == "text")
    (finding,) = (each for each in found if each.code == code)
    assert finding.severity == severity
    assert all(word in finding.message for word in case["cause_words"])
    assert bool(finding.byte_spans) == (case["shows"] == "text")
    assert json.loads(json.dumps(finding.to_dict())) == finding.to_dict()


@pytest.mark.parametrize("with_messages", [True, False])
@pytest.mark.parametrize("slug", showing("chat"))
def test_a_templates_fault_is_named_with_its_messages_and_without(slug, with_messages):
    code, severity = EXPECTED[slug]
    (finding,) = (each for each in diagnose(slug, with_text=with_messages) if each.code == code)
    assert finding.severity == (severity if with_messages else "note")
    assert all(word in finding.message for word in CASES[slug]["cause_words"])
    assert finding.lines
    assert len(finding.chat["messages"]) <= 3


@pytest.mark.parametrize("add_special", [True, False])
def test_a_chats_second_bos_is_named_but_is_no_fault(add_special):
    messages = '[{"role": "user", "content": "the tide turns"}]'
    asked = Examination(load("double-bos")._pipeline, messages, EncodeFlags(add_special), True)
    found = asked.findings()
    (finding,) = (each for each in found if "bos" in each.code)
    assert finding.code == ("bos-doubled" if add_special else "template-repeats-bos")
    assert "'<s>'" in finding.message
    assert "only if the prompt is encoded again with special tokens" in finding.message
    assert not faults(found)


@pytest.mark.parametrize("slug", showing("file", "text", "chat"))
def test_the_twin_is_clean(slug):
    twin = diagnose(slug, fixed=True)
    assert EXPECTED[slug][0] not in {finding.code for finding in twin}
    assert not faults(twin)


@pytest.mark.parametrize("slug", showing("diff"))
def test_a_sound_model_has_no_fault(slug):
    assert not faults(diagnose(slug, with_text=False))


@pytest.mark.parametrize("slug", showing("load"))
def test_a_file_that_cannot_load_is_refused_with_its_cause(slug):
    with pytest.raises(toktrace.TokenizerError) as refusal:
        load(slug)
    assert all(word in str(refusal.value) for word in CASES[slug]["cause_words"])
    assert not faults(diagnose(slug, fixed=True))


@pytest.mark.parametrize("slug", CASES)
def test_the_twin_gives_the_engines_ids(slug):
    twin = CASES[slug]["fixed"]
    text = twin["text"] if "text" in twin else twin["observed"]["rendered"]
    assert load(slug, fixed=True).encode(text, add_special=twin["add_special"]) == twin["ids"]


@pytest.mark.parametrize("slug", showing("file", "text"))
def test_the_broken_model_gives_the_engines_ids(slug):
    case, tok = CASES[slug], load(slug)
    if slug == "truncation-baked-in":
        tok = tok.with_options({"truncation.enabled": True})
    if slug in ("class-too-new", "model-type-missing"):  # Another reader failed on these.
        case = case["fixed"]
    expected = case["observed"].get("ids_from_tokenizer_json_alone", case["ids"])
    assert tok.encode(case["text"], add_special=case["add_special"]) == expected


@pytest.mark.parametrize(
    "slug",
    [
        *("added-inside-word", "double-bos", "ignore-merges", "no-post-processor"),
        *("offsets-trimmed", "space-after-special", "truncation-baked-in"),
    ],
)
def test_the_proposed_fix_gives_the_twins_ids(slug):
    case, code = CASES[slug], EXPECTED[slug][0]
    (finding,) = (each for each in diagnose(slug) if each.code == code)
    tok = load(slug).with_options(finding.options)
    arguments = {"add_special": case["add_special"], **finding.arguments}
    assert tok.encode(case["text"], **arguments) == case["fixed"]["ids"]
    assert code not in faults(toktrace.diagnose(tok, case["text"], **arguments))


@pytest.mark.parametrize("slug", ["no-decoder", "suffix-lost-in-training"])
def test_a_suffix_is_never_proposed_after_training(slug):
    finding = diagnose(slug)[0]
    assert finding.fix.startswith("Retrain")
    assert not finding.options


def test_a_loss_in_the_text_joins_the_fault_behind_it():
    (finding,) = (each for each in diagnose("no-unk-drops-text") if each.severity != "note")
    assert finding.code == "characters-dropped"
    assert finding.byte_spans == ((6, 8),)


def test_a_class_is_rebuilt_as_transformers_rebuilds_it():
    case, subject = CASES["class-overrides-file"], Subject(load("class-overrides-file")._pipeline)
    rebuilt = rebuilt_as(subject, built_by("LlamaTokenizerFast", subject))
    assert rebuilt.ids(case["text"]) == case["ids"]
    assert rebuilt.round_trip(case["text"]) == case["decoded"]


def test_a_token_that_has_several_roles_is_not_expected_in_every_text():
    for fixed in (False, True):
        codes = [finding.code for finding in diagnose("class-swaps-split", fixed=fixed)]
        assert "special-never-added" not in codes
