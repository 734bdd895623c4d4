"""The part of SentencePiece's protobuf schema that decides how text is encoded and decoded."""

from __future__ import annotations

from functools import cache
from typing import Any

# Field number, name, type, and default. Enums are read as numbers, and text as bytes.
_MESSAGES: dict[str, list[tuple[int, str, str, str | None]]] = {
    "Piece": [(1, "piece", "bytes", None), (2, "score", "float", None), (3, "type", "int32", "1")],
    "Trainer": [
        (3, "model_type", "int32", "1"),
        (24, "treat_whitespace_as_suffix", "bool", None),
        (35, "byte_fallback", "bool", None),
        (40, "unk_id", "int32", "0"),
        (41, "bos_id", "int32", "1"),
        (42, "eos_id", "int32", "2"),
        (44, "unk_surface", "bytes", r" \342\201\207 "),
        (45, "unk_piece", "bytes", "<unk>"),
        (46, "bos_piece", "bytes", "<s>"),
        (47, "eos_piece", "bytes", "</s>"),
        (48, "pad_piece", "bytes", "<pad>"),
    ],
    "Normalizer": [
        (2, "precompiled_charsmap", "bytes", None),
        (3, "add_dummy_prefix", "bool", "true"),
        (4, "remove_extra_whitespaces", "bool", "true"),
        (5, "escape_whitespaces", "bool", "true"),
    ],
    "Model": [
        (1, "pieces", "Piece", None),
        (2, "trainer", "Trainer", None),
        (3, "normalizer", "Normalizer", None),
        (5, "denormalizer", "Normalizer", None),
    ],
}


@cache
def model_message() -> Any:
    """The class of the top message, in a pool of its own so that it clashes with no other."""
    from google.protobuf import descriptor_pb2, descriptor_pool, message_factory

    kinds = descriptor_pb2.FieldDescriptorProto
    file = descriptor_pb2.FileDescriptorProto(name="toktrace_sentencepiece.proto", package="sp")
    for message_name, fields in _MESSAGES.items():
        message = file.message_type.add(name=message_name)
        for number, name, type_name, default in fields:
            label = kinds.LABEL_REPEATED if name == "pieces" else kinds.LABEL_OPTIONAL
            field = message.field.add(name=name, number=number, label=label, default_value=default)
            if type_name in _MESSAGES:
                field.type, field.type_name = kinds.TYPE_MESSAGE, f".sp.{type_name}"
            else:
                field.type = getattr(kinds, f"TYPE_{type_name.upper()}")
    pool = descriptor_pool.DescriptorPool()
    pool.Add(file)
    return message_factory.GetMessageClass(pool.FindMessageTypeByName("sp.Model"))
