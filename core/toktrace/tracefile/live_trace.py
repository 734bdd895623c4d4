"""The trace of a loaded model. A table of tokens does not wait for the findings."""

from __future__ import annotations

from functools import cached_property
from typing import TYPE_CHECKING, Any

from toktrace.pipeline.encoded import EncodedText
from toktrace.pipeline.flags import DEFAULT_FLAGS, EncodeFlags
from toktrace.pipeline.info import model_info
from toktrace.pipeline.pipeline import PHASES, NamedStage, Pipeline
from toktrace.pipeline.tokens import Token, Tokens
from toktrace.pipeline.trace import DecoderOutput, PipelineTrace, Word
from toktrace.stages import values
from toktrace.stages.decoders import decoder_outputs
from toktrace.tracefile.trace import ModelTrace, StageInfo

if TYPE_CHECKING:
    from toktrace.chat import Prompt, TokenOrigin
    from toktrace.doctor.finding import Finding
    from toktrace.explain.round_trip import RoundTrip
    from toktrace.explain.setting_effects import SettingEffect
    from toktrace.pipeline.record import StageOutput

_OPENING_BYTES = 32 << 10


class LiveTrace:
    """A `ModelTrace`. Give the `prompt` if the text is a rendered chat."""

    def __init__(
        self,
        pipeline: Pipeline,
        text: str,
        flags: EncodeFlags = DEFAULT_FLAGS,
        prompt: Prompt | None = None,
    ) -> None:
        self.pipeline, self.text, self.flags, self.prompt = pipeline, text, flags, prompt
        self.model = model_info(pipeline)
        self.has_exact_origins = prompt is None or prompt.is_exact
        self.encoded = EncodedText(pipeline, text, flags)
        self._trace = PipelineTrace(pipeline, text, flags)

    @property
    def tokens(self) -> Tokens:
        return self.encoded.tokens

    @property
    def ids(self) -> list[int]:
        """The tokens' ids, without the cost of their spans."""
        return self.encoded.ids

    @cached_property
    def origins(self) -> list[TokenOrigin] | None:
        return list(map(self.prompt.origin, self.tokens.byte_spans)) if self.prompt else None

    @cached_property
    def stages(self) -> list[StageInfo]:
        pipeline = self.pipeline
        limits = {"truncation": pipeline.truncation, "padding": pipeline.padding}
        named = [
            *pipeline.text_stages,
            NamedStage("model", "model", pipeline.model),
            *pipeline.members("post_processor"),
            *(NamedStage("post_processor", name, it) for name, it in limits.items() if it),
            *pipeline.members("decoder"),
        ]
        stages = [
            StageInfo(
                phase, name, stage.kind, {k: _recorded(v) for k, v in stage.settings().items()}
            )
            for phase, name, stage, _ in named
        ]
        for number, phase in enumerate(PHASES):
            if all(stage.phase != phase for stage in stages):
                later = (i for i, stage in enumerate(stages) if PHASES.index(stage.phase) > number)
                stages.insert(next(later, len(stages)), StageInfo(phase, phase, None))
        return stages

    @property
    def text_stages(self) -> list[StageOutput]:
        return self._trace.stages

    @cached_property
    def model_tokens(self) -> list[Token]:
        return list(Tokens(*self.encoded.own, self.pipeline.piece))

    @property
    def words(self) -> list[Word]:
        return self._trace.words

    @property
    def first_words(self) -> list[Word]:
        return self._trace.first_words

    @property
    def opening(self) -> ModelTrace:
        return self._opening if self.encoded.is_long else self

    @cached_property
    def _opening(self) -> LiveTrace:
        head = self.encoded.data[:_OPENING_BYTES].decode(errors="ignore")
        whole_words = head.rpartition(" ")[0].rstrip()
        return LiveTrace(
            self.pipeline, whole_words if 2 * len(whole_words) > len(head) else head, self.flags
        )

    def words_in(self, start: int, end: int) -> list[Word]:
        return self._trace.words_in(start, end)

    def decoding(self, ids: list[int]) -> list[DecoderOutput]:
        outputs = decoder_outputs(self.pipeline.decoder, self.pipeline.decoder_input(ids))
        named = zip(self.pipeline.members("decoder"), outputs, strict=True)
        return [DecoderOutput(each.name, each.stage.kind, pieces) for each, pieces in named]

    @cached_property
    def decoded(self) -> str:
        return self.pipeline.decode(self.tokens.ids)

    @cached_property
    def round_trip(self) -> RoundTrip:
        from toktrace.explain.long_round_trip import round_trip_of

        return round_trip_of(self.encoded)

    @cached_property
    def effects(self) -> list[SettingEffect]:
        from toktrace.explain.setting_effects import marks

        return marks(self.pipeline, self.text, self.flags)

    @cached_property
    def findings(self) -> list[Finding]:
        from toktrace.doctor.examine import findings_of

        return findings_of(self.encoded, self.prompt)

    @property
    def record(self) -> dict[str, Any]:
        from toktrace.tracefile.writing import model_record

        return model_record(self)


def _recorded(value: Any) -> Any:
    """A setting as JSON. A normalization table has hundreds of kilobytes: only its size is kept."""
    from toktrace.text.charsmap import Charsmap

    return values.format_value(value) if isinstance(value, Charsmap) else values.to_json(value)
