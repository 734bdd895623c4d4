"""Inference servers, which all tokenize at `POST /tokenize`, each with a body of its own."""

from __future__ import annotations

from collections.abc import Mapping
from contextlib import suppress
from datetime import date
from typing import Any, ClassVar

from toktrace.base.errors import TokenizerError
from toktrace.engines.black_boxes.base import (
    BlackBox,
    ChatBox,
    ChatReply,
    ChatRules,
    RefusedError,
    api_key,
    checked_ids,
    shown,
    without_key,
)
from toktrace.engines.black_boxes.connection import Connection
from toktrace.engines.process import NoAnswerError
from toktrace.pipeline.flags import DEFAULT_FLAGS, EncodeFlags

_GREETING = "Hello"
_MIN_TELLING_KEY_CHARS = 8
_PROMPTS = {"add_generation_prompt": True}


class _Server(BlackBox):
    name: ClassVar[str]

    def __init__(self, connection: Connection) -> None:
        self.label = f"{connection.url} ({self.name})"
        self._connection = connection

    def close(self) -> None:
        self._connection.close()


class LlamaServer(_Server, ChatBox):
    name = "llama-server"

    def __init__(self, connection: Connection) -> None:
        super().__init__(connection)
        today = date.today().strftime("%d %b %Y")
        variables = {**_PROMPTS, "enable_thinking": True, "date_string": today}
        self.chat_rules = ChatRules(
            variables, continues_answer=True, joins_parts=True, adds_special=True
        )

    def encode(self, text: str, flags: EncodeFlags) -> list[int]:
        reply = self._connection.ask("/tokenize", {"content": text, **flags._asdict()})
        return checked_ids(_field(reply, "tokens"))

    def encode_chat(self, messages: list[Any], variables: Mapping[str, Any]) -> ChatReply:
        body = _chat_body(messages, variables, "tools", "add_generation_prompt")
        prompt = _prompt(self._connection.ask("/apply-template", body), "prompt")
        return ChatReply(self.encode(prompt, DEFAULT_FLAGS), prompt)

    def chat_template(self) -> str | None:
        with suppress(RefusedError):
            match self._connection.ask("/props"):
                case {"chat_template": str(source)}:
                    return source
        return None


class Vllm(_Server, ChatBox):
    name = "vLLM"
    always_on = ("parse_special",)
    chat_rules = ChatRules(_PROMPTS)
    _fields: tuple[str, ...] = ("tools", "continue_final_message", "documents", "chat_template")

    def encode(self, text: str, flags: EncodeFlags) -> list[int]:
        body = {"prompt": text, "add_special_tokens": flags.add_special}
        return checked_ids(_field(self._connection.ask("/tokenize", body), "tokens"))

    def encode_chat(self, messages: list[Any], variables: Mapping[str, Any]) -> ChatReply:
        body = _chat_body(messages, variables, "add_generation_prompt", *self._fields)
        return ChatReply(checked_ids(_field(self._connection.ask("/tokenize", body), "tokens")))


class Sglang(Vllm):
    name = "SGLang"
    _fields = ("tools", "continue_final_message")


class Tgi(_Server, ChatBox):
    name = "TGI"
    always_on = ("add_special", "parse_special")
    chat_rules = ChatRules(_PROMPTS, always_prompts=True, continues_answer=True)

    def encode(self, text: str, flags: EncodeFlags) -> list[int]:
        return _listed_ids(self._connection.ask("/tokenize", {"inputs": text}))

    def encode_chat(self, messages: list[Any], variables: Mapping[str, Any]) -> ChatReply:
        if unsent := set(variables) - {"add_generation_prompt", "continue_final_message"}:
            # It has no field for a template's variables, and writes a prompt of its own for tools.
            raise RefusedError(f"TGI cannot hand {min(unsent)} to the template as it is")
        reply = self._connection.ask("/chat_tokenize", {"messages": messages})
        ids = _listed_ids(_field(reply, "tokenize_response"))
        return ChatReply(ids, _prompt(reply, "templated_text"))


class Tei(_Server):
    name = "TEI"
    always_on = ("parse_special",)

    def encode(self, text: str, flags: EncodeFlags) -> list[int]:
        body = {"inputs": text, "add_special_tokens": flags.add_special}
        match reply := self._connection.ask("/tokenize", body):
            case [tokens]:
                return _listed_ids(tokens)
        raise NoAnswerError(f"gave {shown(reply)}, which is not one list of tokens")


def open_server(url: str) -> BlackBox:
    connection = Connection(url)
    try:
        return _identified(connection)(connection)
    except NoAnswerError as error:
        connection.close()
        raise TokenizerError(f"{connection.url} {error}") from None


def _identified(connection: Connection) -> type[_Server]:
    """Told by the reply, not the status: llama-server answers any other body with no tokens."""
    problems = []
    for key in ("prompt", "content", "inputs"):
        try:
            reply = connection.ask("/tokenize", {key: _GREETING})
        except RefusedError as error:
            problems.append(str(error))
            continue
        match key, reply:
            case "prompt", {"tokens": [_, *_], "max_model_len": _}:
                return Vllm if "token_strs" in reply else Sglang
            case "content", {"tokens": [_, *_]}:
                return LlamaServer
            case "inputs", [{"id": _}, *_]:
                return Tgi
            case "inputs", [[{"id": _}, *_]]:
                return Tei
        problems.append(shown(reply))
    raise NoAnswerError(
        "does not tokenize as llama-server, vLLM, SGLang, TGI or TEI does: it gave "
        f"{'; '.join(dict.fromkeys(problems))}. For a model of Ollama's, write ollama:NAME"
    )


def _chat_body(messages: list[Any], variables: Mapping[str, Any], *fields: str) -> dict[str, Any]:
    """The variables that the route has no field for go in `chat_template_kwargs`."""
    if "chat_template" in variables and "chat_template" not in fields:
        raise RefusedError("it takes no chat_template with a request")
    body = {name: value for name, value in variables.items() if name in fields}
    others = {name: value for name, value in variables.items() if name not in fields}
    others.pop("continue_final_message", None)
    return {"messages": messages, **body, **({"chat_template_kwargs": others} if others else {})}


def _field(reply: object, name: str) -> Any:
    if not isinstance(reply, dict) or name not in reply:
        raise NoAnswerError(f"gave {shown(reply)}, which has no {name!r}")
    return reply[name]


def _listed_ids(tokens: object) -> list[int]:
    if isinstance(tokens, list):
        tokens = [_field(token, "id") for token in tokens]
    return checked_ids(tokens)


def _prompt(reply: object, name: str) -> str:
    if not isinstance(text := _field(reply, name), str):
        raise NoAnswerError(f"gave {shown(text)} as a prompt")
    text = text.encode(errors="replace").decode()
    # A placeholder such as `test` may well be in a prompt by chance.
    return without_key(text) if len(api_key()) >= _MIN_TELLING_KEY_CHARS else text
