"""What the shell offers at Tab. Nothing here uses the network or reports an error."""

from __future__ import annotations

import os
import re
from collections.abc import Iterable, Iterator
from contextlib import suppress
from pathlib import Path

import click
from click.shell_completion import (
    BashComplete,
    CompletionItem,
    split_arg_string,
)

from toktrace import TokenizerError
from toktrace_app.cli.command import COMMANDS

_TARGET = re.compile(r"(?:[A-Za-z]:)?")
_BASH_SOURCE = """\
%(complete_func)s() {
    local line=${COMP_LINE:0:COMP_POINT} type value
    local word=${line##*[[:space:]]}
    local head=${word%%"$2"}
    COMPREPLY=()
    while IFS=, read -r type value; do
        if [[ $type == plain ]]; then
            COMPREPLY+=("${value#"$head"}")
        elif [[ $type && -z ${COMPREPLY[*]} ]]; then
            compopt -o default 2>/dev/null
        elif [[ $type ]]; then
            while IFS= read -r value; do
                COMPREPLY+=("$value")
            done < <(compgen -f -- "$word")
        fi
    done < <(COMP_WORDS=$line COMP_CWORD= %(complete_var)s=bash_complete "$1")
    if [[ ${COMPREPLY[*]} == *= ]]; then
        compopt -o nospace 2>/dev/null
    fi
}
complete -F %(complete_func)s %(prog_name)s
"""


class BashCompletion(BashComplete):
    """Click's script splits `sample:byte-bpe` at its colon, and offers files or words, not both."""

    source_template = _BASH_SOURCE

    def get_completion_args(self) -> tuple[list[str], str]:
        if os.environ.get("COMP_CWORD"):
            return super().get_completion_args()
        # The extra letter keeps an empty last word.
        *words, last = split_arg_string(os.environ.get("COMP_WORDS", "") + "x")
        return words[1:], last[:-1]


def _starting(typed: str, offers: Iterable[tuple[str, str]]) -> list[CompletionItem]:
    found = {value: about for value, about in offers if value.startswith(typed)}
    return [CompletionItem(value, help=about or None) for value, about in found.items()]


def complete_command(typed: str) -> list[CompletionItem]:
    return _starting(typed, COMMANDS.items())


def complete_model(_: click.Context, __: click.Parameter, typed: str) -> list[CompletionItem]:
    from toktrace.services.names import ollama_models, openai_encodings, samples

    offers = [*samples().items(), *((name, "An OpenAI encoding") for name in openai_encodings())]
    offers += ((name, "In Ollama's store") for name in ollama_models())
    return [*_starting(typed, offers), CompletionItem(typed, type="file")]


def complete_preset(_: click.Context, __: click.Parameter, typed: str) -> list[CompletionItem]:
    from toktrace.services.names import presets

    return _starting(typed, ((_target(typed) + name, "") for name in presets()))


def complete_setting(ctx: click.Context, _: click.Parameter, typed: str) -> list[CompletionItem]:
    """The options of the models on the line that are on this machine, or else of the samples."""
    from toktrace.services.names import samples

    values = [ctx.params.get(name) for name in ("model", "models", "a", "b")]
    words = [*ctx.args, *(w for v in values for w in (v if isinstance(v, tuple) else [v]))]
    paths = [os.path.expanduser(word) for word in words if isinstance(word, str)]  # noqa: PTH111
    sources = [it for it in paths if it.startswith(("sample:", "ollama:")) or _is_stored(it)]
    found = list(_settings(sources, "=" in typed))
    found = found or list(_settings(samples(), "=" in typed))
    return _starting(typed, ((_target(typed) + value, about) for value, about in found))


def _is_stored(path: str) -> bool:
    try:
        return bool(path) and (Path(path).is_file() or Path(path).is_dir())
    except OSError:
        return False


def _settings(sources: Iterable[str], with_values: bool) -> Iterator[tuple[str, str]]:
    from toktrace.services.models import open_source
    from toktrace.services.names import option_names

    for source in sources:
        with suppress(TokenizerError):
            for name, about, choices in option_names(open_source(source)):
                values = choices if with_values else [""]
                yield from ((f"{name}={value}", about) for value in values)


def _target(typed: str) -> str:
    found = _TARGET.match(typed)
    return found[0] if found else ""
