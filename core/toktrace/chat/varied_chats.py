"""Short chats of the shapes that training data has, on which masks are checked."""

from __future__ import annotations

from typing import Any

from toktrace.chat.messages import Chat

_TOOL = {
    "type": "function",
    "function": {
        "name": "weather",
        "description": "The weather in a city.",
        "parameters": {
            "type": "object",
            "properties": {"city": {"type": "string", "description": "Its name."}},
            "required": ["city"],
        },
    },
}


def varied_chats() -> dict[str, Chat]:
    """By name. No template accepts them all."""
    system, ask, again = _says("system", "Be brief."), _user("Is it warm?"), _user("And in Köln?")
    yes, no = _answer("Yes, 25 °C."), _answer("No.\n\nTake a coat.")
    thought = _answer("Yes.", reasoning_content="It is July.")
    inline = _answer("<think>\nIt is July.\n</think>\n\nYes.")
    call, result = _calls("Oslo"), _result(0)
    plain = {
        "one turn": [ask, yes],
        "system": [system, ask, yes],
        "several turns": [system, ask, yes, again, no, _user("Thanks"), _answer("好的 🙂")],
        "user last": [ask, yes, again],
        "assistant first": [_answer("Hello."), ask, yes],
        "two answers in a row": [ask, yes, no, again, no],
        "padded content": [_user(" Is it warm?\n"), _answer("\n Yes. \n"), again, no],
        "empty answer": [ask, _answer(""), again, no],
        "repeated words": [_user("assistant"), _answer("assistant"), _user("a"), _answer("a")],
        "markup": [ask, _answer("<b>Yes</b>"), again, _answer("[no]")],
        "reasoning": [ask, thought],
        "earlier reasoning": [ask, thought, again, thought],
        "think blocks in content": [ask, inline, again, inline],
        "content parts": [_in_parts(message) for message in (ask, yes, again, no)],
    }
    with_tools = {
        "tool call": [ask, call],
        "tool result": [ask, call, result, yes, again, no],
        "two calls": [ask, _calls("Oslo", "Rome"), result, _result(1), yes],
        "call after call": [ask, call, result, call, result, yes],
        "call with text": [ask, call | {"content": "I will look."}, result, yes],
        "call with reasoning": [ask, call | {"reasoning_content": "Look."}, result, thought],
        "arguments as text": [ask, _calls("Oslo", as_text=True), result, yes],
    }
    return {
        **{name: Chat(tuple(messages)) for name, messages in plain.items()},
        **{name: Chat(tuple(each), {"tools": [_TOOL]}) for name, each in with_tools.items()},
        "generation prompt": Chat((ask, yes, again), {"add_generation_prompt": True}),
        "thinking on": Chat((ask, thought, again, thought), {"enable_thinking": True}),
        "thinking off": Chat((ask, yes, again, no), {"enable_thinking": False}),
    }


def _says(role: str, content: str, **fields: Any) -> dict[str, Any]:
    return {"role": role, "content": content, **fields}


def _user(content: str) -> dict[str, Any]:
    return _says("user", content)


def _answer(content: str, **fields: Any) -> dict[str, Any]:
    return _says("assistant", content, **fields)


def _in_parts(message: dict[str, Any]) -> dict[str, Any]:
    return message | {"content": [{"type": "text", "text": message["content"]}]}


def _calls(*cities: str, as_text: bool = False) -> dict[str, Any]:
    functions = [
        {"name": "weather", "arguments": f'{{"city": "{city}"}}' if as_text else {"city": city}}
        for city in cities
    ]
    calls = [
        {"id": f"call0000{at}", "type": "function", "function": function}
        for at, function in enumerate(functions)
    ]
    return _answer("", tool_calls=calls)


def _result(call: int) -> dict[str, Any]:
    return _says("tool", "sunny", name="weather", tool_call_id=f"call0000{call}")
