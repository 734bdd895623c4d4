"""Drive a session with no front."""

from dataclasses import replace
from pathlib import Path

from toktrace_app.session.launch import Launch
from toktrace_app.session.selection import editing
from toktrace_app.session.startup import first_state
from toktrace_app.session.storage import StoredSession
from toktrace_app.session.store import Store

CHATS = Path(__file__).parents[2] / "sample_models" / "chats.jsonl"
CHATML = (
    "{% for m in messages %}<|im_start|>{{ m.role }}\n{{ m.content }}<|im_end|>\n{% endfor %}"
    "{% if add_generation_prompt %}<|im_start|>assistant\n{% endif %}"
)


def launch_of(*models, **launch):
    """A model is a sample's name, or anything else that Launch takes."""
    named = tuple(f"sample:{m}" if isinstance(m, str) and "/" not in m else m for m in models)
    return Launch(named, **launch)


def started(*models, stored=None, **launch):
    state = first_state(launch_of(*models, **launch), stored or StoredSession())
    store = Store(replace(state, is_painted=True))
    settle(store)
    return store


def settle(store, *changes):
    """Apply the changes, wait for every job, and give the state."""
    for change in changes:
        store.change(change)
    while not store.runner.is_idle:
        store.wait_for_posted()
    return store.state


def replacing(text):
    return editing(lambda buffer: buffer.replace_all(text))
