"""The checks of one text: each takes a `TextContext` and yields findings."""

from toktrace.doctor.text_checks import (
    added_tokens,
    chats,
    llama_cpp,
    losses,
    special_tokens,
    streaming,
)

CHECKS = (
    special_tokens.special_doubled,
    special_tokens.control_in_message,
    chats.template_on_chat,
    special_tokens.control_not_parsed,
    special_tokens.space_after_special,
    added_tokens.added_inside_word,
    added_tokens.added_not_matched,
    added_tokens.added_matched_loosely,
    losses.nul_in_text,
    losses.words_joined,
    losses.losses,
    losses.text_too_long,
    losses.text_truncated,
    losses.text_cleaned_up,
    losses.text_offsets_cut,
    llama_cpp.text_changed_since_b9222,
    special_tokens.control_parsed,
    streaming.streaming,
)
