"""What the user says of the training run: the trainer, what is trained, and the length."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Literal, get_args

from toktrace.base.errors import TokenizerError
from toktrace.base.wording import quoted
from toktrace.pipeline.flags import DEFAULT_FLAGS, EncodeFlags

TrainOn = Literal["all", "assistant", "last", "completion"]
Trainer = Literal["trl", "unsloth"]

TRAINER_VERSIONS: dict[Trainer, str] = {"trl": "TRL 1.20.0", "unsloth": "unsloth-zoo 2026.10.9"}
# `SFTConfig.max_length` and `DPOConfig.max_length`; `FastLanguageModel`'s `max_seq_length`.
_DEFAULT_LENGTHS: dict[Trainer | None, int] = {"trl": 1024, "unsloth": 2048}


@dataclass(frozen=True)
class LabelOptions:
    """The options of a training run. Raises TokenizerError for those that a trainer lacks."""

    train_on: TrainOn | None = None
    """None is the trainer's default, or: the rows' own labels, else completion, else assistant."""
    trainer: Trainer | None = None
    response_marker: str | None = None
    instruction_marker: str | None = None
    max_length: int | None = None
    """None is the trainer's default, or no limit. See `length_limit`."""
    chat_template: str | None = None
    """A template's source, which takes the place of the model's."""
    flags: EncodeFlags = DEFAULT_FLAGS
    """Either can be turned off, whatever the trainer. A chat never gets `add_special`."""

    def __post_init__(self) -> None:
        for name, value, choices in (
            ("train_on", self.train_on, get_args(TrainOn)),
            ("trainer", self.trainer, get_args(Trainer)),
        ):
            if value is not None and value not in choices:
                raise TokenizerError(
                    f"{name} must be one of {', '.join(choices)}, not {quoted(str(value))}"
                )
        length = self.max_length
        if length is not None and (type(length) is not int or length < 1):
            raise TokenizerError(f"max_length must be a whole number from 1 up, not {length!r}")
        if self.trainer == "trl" and self.train_on == "last":
            raise TokenizerError(
                "TRL cannot train on the last answer alone: make it the completion of a "
                "prompt/completion row, or leave out --trainer"
            )
        self._check_markers()

    def _check_markers(self) -> None:
        if "" in (self.response_marker, self.instruction_marker):
            raise TokenizerError("a marker cannot be empty")
        if self.response_marker is None:
            if self.instruction_marker is not None:
                raise TokenizerError("--instruction-marker needs --response-marker as well")
        elif self.trainer == "trl":
            raise TokenizerError(
                f"{TRAINER_VERSIONS['trl']} does not search for markers: use --train-on "
                "assistant, or --trainer unsloth"
            )
        elif self.trainer == "unsloth" and self.instruction_marker is None:
            raise TokenizerError(
                "unsloth takes both --instruction-marker and --response-marker, or neither"
            )
        elif self.train_on == "all":
            raise TokenizerError("--train-on all trains every token, so it takes no markers")

    @property
    def length_limit(self) -> int | None:
        """The number of tokens at which rows are cut."""
        return self.max_length or _DEFAULT_LENGTHS.get(self.trainer)
