"""MODEL: loading what the user names, with the flags that change it."""

from __future__ import annotations

import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from toktrace import TokenizerError
from toktrace.report.wording import model_letter
from toktrace.services.basics import DEFAULT_FLAGS, EncodeFlags, Setting
from toktrace_app.cli import stderr
from toktrace_app.cli.command import grouped, typed_text
from toktrace_app.cli.completion import complete_model, complete_preset, complete_setting
from toktrace_app.cli.output import protect

if TYPE_CHECKING:
    from toktrace.services.models import Pipeline

_TARGET = re.compile(r"([A-Za-z]):(.*)", re.DOTALL)
_SETTING = re.compile(r"(added_tokens\[.*?\]\.\w+|[^=]+)=(.*)", re.DOTALL)


@dataclass(frozen=True)
class ModelFlags:
    settings: tuple[Setting, ...] = ()
    presets: tuple[tuple[int | None, str], ...] = ()
    pattern: str | None = None
    encode: EncodeFlags = DEFAULT_FLAGS

    def check_targets(self, count: int) -> None:
        for target in [s.target for s in self.settings] + [target for target, _ in self.presets]:
            if target is not None and target >= count:
                known = ", ".join(map(model_letter, range(count))) or "none"
                raise TokenizerError(
                    f"there is no model {model_letter(target)}; the models are: {known}"
                )

    def preset_for(self, target: int | None) -> str | None:
        return dict(self.presets).get(target)

    def settings_for(self, target: int | None) -> tuple[tuple[str, str], ...]:
        return tuple((s.name, s.value) for s in self.settings if s.target == target)

    def load_one(self, source: str) -> Pipeline:
        return self.load([source])[0]

    def load(self, sources: Sequence[str]) -> list[Pipeline]:
        """Open the models and apply the flags. Warnings and notes go to standard error."""
        self.check_targets(len(sources))
        pipelines = [self._open(sources, index) for index in range(len(sources))]
        for text in dict.fromkeys(text for each in pipelines for text in each.origin.notes):
            stderr.note(text)
        changed, brought = pipelines, list[str]()
        try:
            self._check_rank_flags(pipelines)
            changed, brought = self._with_settings(pipelines)
        finally:  # A flaw of a file that --set has put right is no longer warned of.
            standing = [text for each in changed for text in each.origin.warnings]
            for text in dict.fromkeys([*standing, *brought]):
                stderr.warn(text)
        return changed

    def _open(self, sources: Sequence[str], index: int) -> Pipeline:
        from toktrace.services.models import is_preset

        source, preset = sources[index], self.preset_for(index)
        if preset is None and (preset := self.preset_for(None)) and len(sources) > 1:
            # Beside other models, one that is named by its preset has already been given one.
            preset = None if is_preset(source) and not Path(source).exists() else preset
        return open_model(source, preset, self.pattern)

    def _check_rank_flags(self, pipelines: list[Pipeline]) -> None:
        asked = [("preset", target, name) for target, name in self.presets]
        asked += [("pattern", None, self.pattern)] if self.pattern is not None else []
        for flag, target, value in asked:
            among = pipelines if target is None else [pipelines[target]]
            if all(getattr(each.origin, flag) != value for each in among):
                found = "; ".join(f"{p.origin.name} is a {p.origin.format} model" for p in among)
                raise TokenizerError(f"--{flag} is for tiktoken rank files, but {found}")

    def apply_settings(self, pipelines: Sequence[Pipeline]) -> list[Pipeline]:
        """--set, in the order given. A setting that fits none of its models is an error."""
        changed, warnings = self._with_settings(pipelines)
        for warning in warnings:
            stderr.warn(warning)
        return changed

    def _with_settings(self, pipelines: Sequence[Pipeline]) -> tuple[list[Pipeline], list[str]]:
        if not self.settings:
            return list(pipelines), []
        from toktrace.services.models import apply_settings

        return apply_settings(pipelines, self.settings)


def open_model(source: str, preset: str | None, pattern: str | None) -> Pipeline:
    """Load with progress shown, and refuse to go on if -o names any file that was read."""
    from toktrace.services.models import open_source

    protect(source, "the model")
    with stderr.progress() as progress:
        pipeline = open_source(source, preset=preset, pattern=pattern, progress=progress)
    for path in pipeline.origin.files:
        protect(path, "the model" if path == pipeline.origin.path else "a file of the model")
    return pipeline


def _targeted(typed: str) -> tuple[int | None, str]:
    found = _TARGET.fullmatch(typed)
    return (ord(found[1].upper()) - ord("A"), found[2]) if found else (None, typed)


def _setting(typed: str) -> Setting:
    target, rest = _targeted(typed)
    if not (found := _SETTING.fullmatch(rest)):
        raise TokenizerError(f"--set takes NAME=VALUE, as in decoder.suffix='</w>', not {typed!r}")
    return Setting(target, found[1], found[2])


def _flags(
    settings: tuple[str, ...],
    presets: tuple[str, ...],
    pattern: str | None,
    no_parse_special: bool,
    no_add_special: bool = False,
) -> ModelFlags:
    return ModelFlags(
        tuple(map(_setting, settings)),
        tuple(dict(map(_targeted, presets)).items()),
        pattern,
        EncodeFlags(not no_add_special, not no_parse_special),
    )


def model_flags(*, no_add_special: bool = True) -> Callable[[Any], Any]:
    """Adds --set, --preset, --pattern and the two --no-*-special; passes `flags: ModelFlags`."""
    options = {}
    if no_add_special:
        options["no_add_special"] = click.option(
            "--no-add-special", is_flag=True, help="Add no BOS, EOS, [CLS] or the like."
        )
    options["no_parse_special"] = click.option(
        "--no-parse-special", is_flag=True, help="Treat special tokens in the text as text."
    )
    options["settings"] = click.option(
        "--set",
        "settings",
        multiple=True,
        type=typed_text,
        metavar="NAME=VALUE",
        shell_complete=complete_setting,
        help="Change an option in every model that has it, or in one: B:NAME=VALUE.",
    )
    options["presets"] = click.option(
        "--preset",
        "presets",
        multiple=True,
        metavar="NAME",
        shell_complete=complete_preset,
        help="The pattern and special tokens for rank files, or for one: B:NAME.",
    )
    options["pattern"] = click.option(
        "--pattern", type=typed_text, metavar="REGEX", help="The split pattern for rank files."
    )
    return grouped("flags", _flags, **options)


def model_argument(name: str = "model", **settings: Any) -> Callable[[Any], Any]:
    """A `click.argument` that completes to models."""
    return click.argument(name, shell_complete=complete_model, **settings)
