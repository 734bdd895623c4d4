"""The preset that a folder's configs give a tiktoken rank file: Kimi's, or the generic class's."""

from __future__ import annotations

from itertools import count

from toktrace.formats.classes.choice import GENERIC, chosen_class, declared_class
from toktrace.formats.classes.settings import MAX_COUNT, Settings, text_of, wrong_value
from toktrace.formats.presets import KIMI_PATTERN, PRESETS, Preset
from toktrace.pipeline.config_keys import Configs

KIMI_CLASS = "TikTokenTokenizer"
"""Code that comes with Moonshot's models. It is never run, and what it does is described here."""
_KIMI_RESERVED = 256


def kimi_preset(configs: Configs, rank_count: int, sha256: str) -> Preset | None:
    if declared_class(configs) != KIMI_CLASS:
        return None
    settings = Settings(configs, {"bos_token": "[BOS]", "eos_token": "[EOS]"})
    specials = _reserved(settings, rank_count, rank_count + _KIMI_RESERVED)
    named = {role: piece for role, piece in settings.named.items() if piece in specials}
    return Preset(KIMI_CLASS, sha256, rank_count, KIMI_PATTERN, lambda _: specials, named)


def generic_preset(
    configs: Configs, rank_count: int, sha256: str, known: Preset | None
) -> Preset | None:
    """`TikTokenConverter`. It assumes Llama 3's pattern, but a `known` file keeps its own."""
    settings = Settings(configs, {})
    if (chosen_class(configs) or GENERIC) != GENERIC or not (settings.listed or settings.extras):
        return None
    end = max(rank_count, max(settings.listed, default=0) + 1)
    if end > rank_count + MAX_COUNT:
        raise wrong_value("an added token's id", f"below {rank_count + MAX_COUNT:,}", end - 1)
    specials = _reserved(settings, rank_count, end)
    others = dict.fromkeys([*map(text_of, settings.extras or ()), *settings.named.values()])
    specials |= zip((piece for piece in others if piece not in specials), count(end))
    return Preset(
        GENERIC,
        sha256,
        rank_count,
        (known or PRESETS["llama3"]).pattern,
        lambda _: specials,
        settings.named,
        adds_bos=settings.flag("add_bos_token"),
        adds_eos=settings.flag("add_eos_token"),
    )


def _reserved(settings: Settings, first_id: int, end_id: int) -> dict[str, int]:
    """A special token for each id, under the config's name for it if it has one."""
    return {
        text_of(settings.listed.get(id_, f"<|reserved_token_{id_}|>")): id_
        for id_ in range(first_id, end_id)
    }
