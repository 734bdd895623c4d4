"""Calling `sentencepiece`."""

from __future__ import annotations

from toktrace.engines.base import (
    END_OPTIONS,
    Engine,
    bos_eos_flags,
    check_changes,
    file_of,
    load_errors,
    require,
)
from toktrace.formats.sentencepiece_keys import edited
from toktrace.pipeline.flags import EncodeFlags
from toktrace.pipeline.pipeline import Pipeline


class SentencePieceEngine(Engine):
    package = "sentencepiece"

    def __init__(self, pipeline: Pipeline) -> None:
        processor = require("sentencepiece").SentencePieceProcessor
        stages = {"normalizer": pipeline.normalizer[:1], "decoder": pipeline.decoder[:1]}
        settings = {slot: s.settings() for slot, found in stages.items() for s in found}
        names = (f"{slot}.{name}" for slot, each in settings.items() for name in each)
        check_changes(pipeline, {*END_OPTIONS, *names})
        data = file_of(pipeline).read_bytes()
        # The file has one field for encoding and decoding, where toktrace has two options.
        models = [edited(data, each) if pipeline.changes else data for each in settings.values()]
        with load_errors(self.package):
            self._encoder, self._decoder = (processor(model_proto=model) for model in models)
        bos, eos = bos_eos_flags(pipeline)
        self._bos = bos and self._encoder.bos_id() >= 0
        self._eos = eos and self._encoder.eos_id() >= 0

    def encode(self, text: str, flags: EncodeFlags) -> list[int]:
        bos, eos = flags.add_special and self._bos, flags.add_special and self._eos
        return list(self._encoder.encode(text, add_bos=bos, add_eos=eos))

    def decode(self, ids: list[int], skip_special: bool) -> str:
        return str(self._decoder.decode(ids))
