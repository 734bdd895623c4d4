"""`ollama:NAME`: the GGUF in Ollama's store on this machine. Ollama itself is never called."""

from __future__ import annotations

import json
import os
import re
from dataclasses import replace
from pathlib import Path
from typing import Any

from toktrace.base.errors import TokenizerError, os_cause
from toktrace.base.wording import listed, quoted
from toktrace.formats.load import load_path
from toktrace.pipeline.pipeline import Pipeline
from toktrace.sources.ollama_templates import template_warning

PREFIX = "ollama:"
_SERVICE_STORE = Path("/usr/share/ollama/.ollama/models")
_DEFAULTS = ("registry.ollama.ai", "library")
_LAYER_TYPE = "application/vnd.ollama.image."
_MAX_TEXT_BYTES = 4 << 20


def stored_models() -> dict[str, Path]:
    """Each model's manifest by its name, as `ollama list` writes it but with `ollama:` first."""
    found: dict[str, Path] = {}
    for store in _stores():
        try:
            manifests = sorted(path for path in store.glob("manifests/*/*/*/*") if path.is_file())
        except OSError:
            continue  # The service's store may be closed to this user.
        for path in manifests:
            *place, model, tag = path.parts[-4:]
            found.setdefault(_short_name(place, model, tag), path)
    return found


def _stores() -> list[Path]:
    if named := os.environ.get("OLLAMA_MODELS", "").strip().strip("\"'"):
        return [Path(named)]
    return [Path(os.path.expanduser("~/.ollama/models")), _SERVICE_STORE]  # noqa: PTH111


def _short_name(place: list[str], model: str, tag: str) -> str:
    for default in _DEFAULTS:
        if not place or place[0].lower() != default:
            break
        place = place[1:]
    return f"{PREFIX}{'/'.join([*place, model])}:{tag}"


def _manifest_path(source: str) -> Path:
    """The name is looked up among the stored ones, in any case, and never joined to a path."""
    *place, last = re.sub("^https?://", "", source.removeprefix(PREFIX)).split("/")
    model, _, tag = last.partition(":")
    place = [*_DEFAULTS[: max(0, len(_DEFAULTS) - len(place))], *place]
    wanted, stored = _short_name(place, model, tag or "latest"), stored_models()
    for name in (wanted, *stored):
        if name in stored and name.lower() == wanted.lower():
            return stored[name]
    if not stored:
        where = " or ".join(map(str, _stores()))
        raise TokenizerError(f"no model of Ollama's can be read in {where}; set OLLAMA_MODELS")
    names = [name for name in stored if model.lower() in name.lower()] or stored
    raise TokenizerError(f"Ollama's store has no such model; it has {listed(names)}")


def open_ollama(source: str) -> Pipeline:
    try:
        path = _manifest_path(source)
        blobs, manifest = path.parents[4] / "blobs", _json(path)
        layers = _layers(manifest, blobs)
        if "model" not in layers:
            how = "is stored tensor by tensor" if "tensor" in layers else "may run in the cloud"
            raise TokenizerError(f"has no GGUF in the store; it {how}")
        if not layers["model"].is_file():
            raise TokenizerError(f"its GGUF, {layers['model']}, is missing; pull the model again")
        pipeline = load_path(layers["model"])
        config_path = _blob(manifest["config"], blobs) if manifest.get("config") else None
        config = _json(config_path) if config_path and config_path.exists() else {}
        template_path = layers.get("template") or layers.get("prompt")
        go_template = _read(template_path).decode(errors="replace") if template_path else None
    except TokenizerError as error:
        raise TokenizerError(f"{source}: {error}") from None
    origin = pipeline.origin
    warning = template_warning(config, go_template, origin.chat_templates.get("default"))
    own = (text.replace(str(layers["model"]), source) for text in origin.warnings)
    added = {"system": "a system message", "messages": "messages"}
    extras = listed(about for kind, about in added.items() if kind in layers)
    notes = [f"{source}: Ollama adds {extras} of the model's own to a chat"] if extras else []
    files = filter(None, (path, config_path, template_path))
    origin = replace(
        origin,
        name=source,
        source=source,
        files=(*origin.files, *(str(each.absolute()) for each in files)),
        warnings=(*own, *([f"{source}: {warning}"] if warning else [])),
        notes=(*origin.notes, *notes),
    )
    return replace(pipeline, origin=origin)


def _layers(manifest: dict[str, Any], blobs: Path) -> dict[str, Path]:
    """The first blob of each kind. A split GGUF has its vocabulary in the first part."""
    layers = manifest.get("layers") or []
    if not isinstance(layers, list) or not all(isinstance(layer, dict) for layer in layers):
        raise TokenizerError("its manifest has no list of layers")
    return {
        str(layer.get("mediaType")).removeprefix(_LAYER_TYPE): _blob(layer, blobs)
        for layer in reversed(layers)
    }


def _blob(layer: object, blobs: Path) -> Path:
    digest = str(layer.get("digest") if isinstance(layer, dict) else layer)
    if not re.fullmatch("sha256[:-][0-9a-fA-F]{64}", digest):
        raise TokenizerError(f"its manifest has {quoted(digest)} in place of a digest")
    return blobs / digest.replace(":", "-")


def _read(path: Path) -> bytes:
    try:
        with path.open("rb") as stream:
            return stream.read(_MAX_TEXT_BYTES)
    except OSError as error:
        raise TokenizerError(f"{path}: {os_cause(error)}") from None


def _json(path: Path) -> dict[str, Any]:
    data = _read(path)
    try:
        value = json.loads(data)
    except (ValueError, RecursionError):
        value = None
    if not isinstance(value, dict):
        raise TokenizerError(f"{path} is not a JSON object; pull the model again")
    return value
