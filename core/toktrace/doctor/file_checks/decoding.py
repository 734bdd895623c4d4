"""Whether the decoder undoes what encoding did."""

from __future__ import annotations

from collections.abc import Iterator
from typing import Any

from toktrace.base.wording import listed, quoted
from toktrace.doctor.codes import report
from toktrace.doctor.finding import Finding, Severity
from toktrace.doctor.subject import CONFIG, Options, Subject
from toktrace.doctor.wording import setting
from toktrace.models.bpe import Bpe
from toktrace.pipeline.declared import CLEANS_BPE_KEY
from toktrace.stages.clean_up import cleaned_up
from toktrace.stages.decoders import Ctc, NoDecoder
from toktrace.stages.values import format_value

BYTE_LEVEL = {
    "type": "ByteLevel",
    "add_prefix_space": False,
    "trim_offsets": True,
    "use_regex": True,
}
RETRAIN = (
    "Retrain with the marker given to the trainer, as in BpeTrainer(end_of_word_suffix={0}), "
    "and use BPEDecoder(suffix={0}). Do not set model.end_of_word_suffix on this vocabulary: "
    "the last character of every word would be lost."
)


def metaspace(mark: str, prepend_scheme: str = "first", split: bool = True) -> dict[str, Any]:
    settings = {"replacement": mark, "prepend_scheme": prepend_scheme, "split": split}
    return {"type": "Metaspace", **settings}


def decoders_for(subject: Subject) -> Iterator[Options]:
    """Every decoder that could suit this vocabulary, the smallest change first."""
    lexicon = subject.lexicon
    for option in subject.options("prefix", "suffix", "replacement", slot="decoder"):
        yield from ({option.name: marker.text} for marker in lexicon.markers)
    if lexicon.is_byte_level and not lexicon.marker_on("suffix"):
        yield {"decoder": BYTE_LEVEL}
    fallback = [{"type": "ByteFallback"}] if getattr(subject.model, "byte_fallback", False) else []
    first = [BYTE_LEVEL] if lexicon.is_byte_level else fallback
    for side, mark in lexicon.markers:
        replace = {"type": "Replace", "pattern": {"String": mark}, "content": " "}
        if side == "suffix" and first:
            trim = {"type": "Strip", "content": " ", "start": 0, "stop": 1}
            yield _sequence(*first, {"type": "Fuse"}, replace, trim)
        elif side == "suffix":
            yield {"decoder": {"type": "BPEDecoder", "suffix": mark}}
        elif mark == getattr(subject.model, "continuing_subword_prefix", None):
            yield _sequence({"type": "WordPiece", "prefix": mark, "cleanup": True}, *first)
        elif len(mark) == 1:
            has_prefix = "".join(subject.pieces(subject.word)).startswith(mark)
            trim = {"type": "Strip", "content": " ", "start": 1, "stop": 0}
            if not fallback:
                yield {"decoder": metaspace(mark, "always" if has_prefix else "never")}
            yield _sequence(replace, *fallback, {"type": "Fuse"}, *([trim] if has_prefix else []))
    yield _sequence(*fallback, {"type": "Fuse"})
    yield {"decoder": None}


def _sequence(*members: Any) -> Options:
    many = {"type": "Sequence", "decoders": list(members)}
    return {"decoder": members[0] if len(members) == 1 else many}


def decoding_probe(subject: Subject) -> str:
    """The ordinary sentence, with a letter that takes bytes to spell if the model can do that."""
    wider = f"{subject.sentence} {subject.rare_letter}"
    return wider if subject.covers(wider) else subject.sentence


def decoder_mismatch(subject: Subject) -> Iterator[Finding]:
    """Report a decoder that does not give ordinary text back. The markers must be sound."""
    decoders = subject.pipeline.decoder
    text = decoding_probe(subject)
    if not subject.words or any(isinstance(stage, Ctc) for stage in decoders):
        return
    if subject.round_trips(text) or text.partition(" ")[0] not in subject.pipeline.normalize(text):
        return
    options = subject.first_working_fix(
        decoders_for(subject), lambda changed: changed.round_trips(text)
    )
    outcome = f"{quoted(text)} decodes as {quoted(subject.round_trip(text))}"
    marks = listed(f"the {side} {quoted(mark)}" for side, mark in subject.lexicon.markers)
    if options:
        fix = setting(options)
    elif marks or subject.model.kind == "WordLevel":
        fix = "Use the decoder that undoes this pre_tokenizer and normalizer."
    else:
        fix = RETRAIN.format("'</w>'")
    # CLIP's class finishes the decoding itself, and may count on this decoder.
    kind = "guess" if subject.is_clip else "repair"
    evidence: dict[str, Any] = {"example": text, "options": options, "fix_kind": kind}
    unmarked = "" if options or marks else ", and no token marks where a word ends"
    if [type(stage) for stage in decoders] == [NoDecoder]:
        kept = f" and keep {marks}" if marks else ""
        message = f"decoder is null, so tokens are joined with spaces{kept}{unmarked}: {outcome}."
        yield report("no-decoder", message, fix, settings=("decoder",), **evidence)
        return
    own = subject.options("prefix", "suffix", "replacement", slot="decoder")
    theirs = subject.options("continuing_subword_prefix", "end_of_word_suffix", slot="model")
    named = [option for option in (*own, *theirs) if option.value]
    facts = [f"{option.name} is {quoted(option.value)}" for option in named]
    facts += [f"the vocabulary carries {marks}"] if marks else []
    if subject.spelling.is_byte_level:
        facts.append("the text is spelled in the ByteLevel alphabet")
    elif getattr(subject.model, "byte_fallback", False):
        facts.append("model.byte_fallback writes <0x..> tokens, which need ByteFallback")
    kinds = listed(stage.kind for stage in decoders) or "an empty Sequence"
    message = f"The decoder ({kinds}) does not undo the encoding{unmarked}: {outcome}."
    message += f" Here {listed(facts)}." if facts else ""
    names = ("decoder", *(option.name for option in named))
    if subject.is_clip:
        message += " Its class in transformers makes up for this, but tokenizers alone does not."
    severity: Severity = "warning" if subject.is_clip else "error"
    yield report("decoder-mismatch", message, fix, severity, settings=names, **evidence)


def prefix_space_mismatch(subject: Subject) -> Iterator[Finding]:
    """Encoding puts a space first and decoding keeps it, or decoding strips one never put there."""
    text = subject.sentence
    if not subject.words or not subject.round_trips(text):
        return
    if subject.round_trip(text).startswith(" "):
        cause = "Encoding puts a space before the text, and the decoder keeps it"
    elif subject.round_trip(f" {text}") == text and subject.ids(f" {text}") != subject.ids(text):
        text, cause = f" {text}", "The decoder strips a first space that encoding did not add"
    else:
        return
    fields = ("prepend_scheme", "prepend", "add_prefix_space", "add_dummy_prefix", "start")
    flags = [option for option in subject.options(*fields) if option.slot != "post_processor"]
    flags = [o for o in flags if (o.slot, o.stage.kind) != ("decoder", "ByteLevel")]
    facts = listed(f"{option.name} is {format_value(option.value)}" for option in flags)
    options = subject.first_working_fix(
        decoders_for(subject), lambda changed: changed.round_trip(text) == text
    )
    yield report(
        "prefix-space-mismatch",
        f"{cause}: {quoted(text)} comes back as {quoted(subject.round_trip(text))}."
        + (f" Here {facts}." if facts else ""),
        setting(options) if options else "Allow for that space after decoding.",
        settings=[option.name for option in flags] or ["decoder"],
        example=text,
        options=options,
    )


def is_cleanup_applied(subject: Subject) -> bool:
    is_ignored = isinstance(subject.model, Bpe) and not subject.config.get(CLEANS_BPE_KEY)
    is_set = subject.config.get("clean_up_tokenization_spaces") is True
    return is_set and subject.origin.engine == "tokenizers" and not is_ignored


def config_cleans_spaces(subject: Subject) -> Iterator[Finding]:
    name = "clean_up_tokenization_spaces"
    if subject.config.get(name) is not True or subject.origin.engine != "tokenizers":
        return
    text = f"{subject.word} , {subject.word} !"
    message = (
        f"{CONFIG} sets {name} to true, so transformers removes the space before punctuation and "
        f"contractions when it decodes: {quoted(text)} comes back as {quoted(cleaned_up(text))}."
    )
    if is_ignored := not is_cleanup_applied(subject):
        message += " transformers 5 ignores this for a BPE model, but earlier versions apply it."
    is_lost_anyway = subject.ids(text) == subject.ids(cleaned_up(text))
    yield report(
        "config-cleans-spaces",
        message,
        f"Set {name} to false in {CONFIG}.",
        "note" if is_ignored or is_lost_anyway else "warning",
        settings=(name,),
        example=text,
        options={f"tokenizer_config.{name}": False},
        fix_kind="guess" if is_lost_anyway else "repair",
    )


def decoder_cleans_spaces(subject: Subject) -> Iterator[Finding]:
    text = f"{subject.word} , {subject.word} ."
    for option in subject.options("cleanup", "clean_spaces", slot="decoder"):
        if option.value and (now := subject.round_trip(text)).count(" ") < text.count(" "):
            options = subject.first_working_fix(
                [{option.name: False}], lambda changed: changed.round_trips(text)
            )
            yield report(
                "decoder-cleans-spaces",
                f"{option.name} is true, so decoding removes the space before punctuation: "
                f"{quoted(text)} comes back as {quoted(now)}.",
                f"Where spacing matters, set {option.name} to false or use the tokens' spans.",
                settings=(option.name,),
                example=text,
                options=options,
            )
