import hashlib
import json
from pathlib import Path

import pytest

from tests.support.cli import run
from tests.support.servers import write_tiny_model
from tests.support.sessions import started
from toktrace import TokenizerError
from toktrace.sources.ollama_templates import template_warning
from toktrace.sources.resolve import Confinement, open_source
from toktrace_app.cli.completion import complete_model
from toktrace_app.session.choices import model_choices

VOCABULARY = Path(__file__).parents[2] / "cases" / "gguf-missing-pre" / "fixed" / "vocab.gguf"
JINJA = "{% for m in messages %}{{ m.content }}{% endfor %}"
GO = "{{ range .Messages }}{{ .Content }}{{ end }}"


@pytest.fixture
def pull(tmp_path, monkeypatch):
    store = tmp_path / "models"
    (store / "blobs").mkdir(parents=True)
    monkeypatch.setenv("OLLAMA_MODELS", str(store))
    monkeypatch.delenv("OLLAMA_GO_TEMPLATE", raising=False)
    model = write_tiny_model(VOCABULARY, tmp_path / "model.gguf", JINJA).read_bytes()

    def layer(kind, data):
        digest = hashlib.sha256(data).hexdigest()
        (store / "blobs" / f"sha256-{digest}").write_bytes(data)
        return {"mediaType": f"application/vnd.ollama.image.{kind}", "digest": f"sha256:{digest}"}

    def write(name="registry.ollama.ai/library/tide/latest", config=None, **layers):
        layers = [layer(kind, data) for kind, data in {"model": model, **layers}.items() if data]
        path = store / "manifests" / name
        path.parent.mkdir(parents=True, exist_ok=True)
        config = layer("config", json.dumps(config or {}).encode())
        path.write_text(json.dumps({"schemaVersion": 2, "config": config, "layers": layers}))
        return path

    return write


@pytest.mark.parametrize(
    ("stored", "name"),
    [
        ("registry.ollama.ai/library/tide/latest", "tide"),
        ("registry.ollama.ai/library/tide/1b", "library/Tide:1B"),
        ("registry.ollama.ai/me/tide/latest", "me/tide"),
        ("hf.co/org/Tide-GGUF/Q4_K_M", "hf.co/org/Tide-GGUF:Q4_K_M"),
    ],
)
def test_a_name_opens_its_gguf(pull, stored, name):
    pull(stored)
    opened = open_source(f"ollama:{name}")
    assert opened.encode("the tide 1045") == open_source(VOCABULARY).encode("the tide 1045")
    assert (opened.label, opened.origin.warnings) == (f"ollama:{name}", ())


def test_it_is_offered_traced_and_checked(pull, tmp_path):
    pull(template=GO.encode(), system=b"Be brief.")
    assert "ollama:tide:latest" in [item.value for item in complete_model(None, None, "oll")]
    offered = model_choices(started("wordpiece").state, "ollama")
    assert offered[0].label == "ollama:tide:latest"
    result = run("trace", "ollama:tide", "-t", "the tide", "-o", tmp_path / "trace.json")
    assert "Go template" in result.err and "system message" in result.err
    assert run("check", tmp_path / "trace.json").status == 0


def test_what_cannot_be_opened(pull, tmp_path):
    def error(name="ollama:tide", **options):
        with pytest.raises(TokenizerError, match=r"^ollama:") as raised:
            open_source(name, **options)
        return str(raised.value)

    assert "set OLLAMA_MODELS" in error()
    path = pull()
    assert "it has ollama:tide:latest" in error("ollama:tide:7b")
    assert "no such model" in error("ollama:../library/tide")
    assert "only samples" in error(confined=Confinement(tmp_path, downloads=True))
    path.write_text(path.read_text().replace("sha256:", "../"))
    assert "in place of a digest" in error()
    path.write_text("{")
    assert "not a JSON object" in error()
    pull(model=None, tensor=b"weights")
    assert "tensor by tensor" in error()


TOOLS = "{{ tools }}" + JINJA


@pytest.mark.parametrize(
    ("config", "go", "jinja", "switch", "expected"),
    [
        ({}, None, JINJA, "", None),
        ({"renderer": "qwen3"}, None, JINJA, "0", "renders chats with its built-in renderer"),
        ({}, GO, JINJA, "", "renders chats with the model's Go template"),
        ({}, GO, None, "", "the GGUF has no template"),
        ({}, GO, JINJA, "false", None),
        ({}, GO, TOOLS, "", None),
        ({}, GO, TOOLS, "1", "Go template"),
        ({"parser": "qwen3"}, GO, TOOLS, "", "Go template"),
        ({}, "{{ .Tools }}" + GO, TOOLS, "", "Go template"),
        ({}, "{{ .Tools }}" + GO, TOOLS + "{{ tool_calls }}<tool_response>", "", None),
        ({}, GO, "<think>" + JINJA, "", "may render"),
    ],
)
def test_which_template_ollama_runs(config, go, jinja, switch, expected, monkeypatch):
    monkeypatch.setenv("OLLAMA_GO_TEMPLATE", switch)
    warning = template_warning(config, go, jinja)
    assert warning is None if expected is None else expected in warning
