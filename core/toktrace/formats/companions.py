"""The files beside a model, read for its configs, special tokens and chat templates."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any

from toktrace.base.errors import TokenizerError
from toktrace.formats.detection import refuse_stand_in
from toktrace.formats.file import ModelFile, named_errors
from toktrace.formats.folder import Folder
from toktrace.formats.json_text import parse_json

CONFIG_NAMES = (
    *("tokenizer_config.json", "special_tokens_map.json", "added_tokens.json"),
    *("config.json", "generation_config.json", "chat_template.json", "processor_config.json"),
    "sentence_bert_config.json",
)
CLASS_CONFIGS = ("tokenizer_config.json", "config.json")
"""The two that may name a tokenizer class."""
TEMPLATE_NAME = "chat_template.jinja"
TEMPLATE_FOLDER = "additional_chat_templates"
MAX_COMPANION_BYTES = 16 << 20
MAX_TEMPLATES = 32


class Companions:
    """Reads the configs and templates in a folder. One that is unusable only gives a warning."""

    def __init__(self, folder: Folder) -> None:
        self.configs: dict[str, Mapping[str, Any]] = {}
        self.template_files: dict[str, str] = {}
        self.warnings: list[str] = []
        self.unreadable: dict[str, str] = {}
        """What is wrong with each file that was left out, by its name."""
        for name in CONFIG_NAMES:
            if (config := self._read(folder, folder.find(name), _config)) is not None:
                self.configs[name] = config
        paths = {"default": folder.find(TEMPLATE_NAME)}
        if more := folder.find(TEMPLATE_FOLDER):
            names = [n for n in Folder(more, folder.root).names if n.lower().endswith(".jinja")]
            paths |= {name.rpartition(".")[0]: more / name for name in names[:MAX_TEMPLATES]}
        for name, path in paths.items():
            if (template := self._read(folder, path, _template)) is not None:
                self.template_files[name] = template

    def _read(self, folder: Folder, path: Path | None, parse: Callable[[ModelFile], Any]) -> Any:
        if path is None:
            return None
        try:
            with named_errors(path):
                file = folder.file(path)
                file.check_size(MAX_COMPANION_BYTES, "a file beside a model")
                value = parse(file)
        except TokenizerError as error:
            self.warnings.append(f"{error} (loaded without it)")
            self.unreadable[path.name] = str(error)
            return None
        self.warnings += (f"{path}: {message}" for message in file.warnings)
        return value

    @property
    def chat_templates(self) -> dict[str, str]:
        """The templates by name. Template files replace those in JSON, as in transformers."""
        if self.template_files:
            return self.template_files
        for name in ("tokenizer_config.json", "chat_template.json"):
            if templates := _templates_in(self.configs.get(name, {}).get("chat_template")):
                return templates
        return {}


def joined_settings(configs: Mapping[str, Mapping[str, Any]]) -> dict[str, Any]:
    """tokenizer_config.json and special_tokens_map.json, as `_from_pretrained` joins them."""
    config = configs.get("tokenizer_config.json", {})
    tokens = configs.get("special_tokens_map.json", {})
    return dict(config) if "added_tokens_decoder" in config else {**config, **tokens}


def content_of(token: Any) -> str | None:
    """The text of a token that a config gives as text or as an object with flags."""
    text = token.get("content") if isinstance(token, dict) else token
    return text if _is_text(text) else None


def _is_text(value: Any) -> bool:
    return isinstance(value, str) and value == value.encode(errors="ignore").decode()


def _templates_in(value: Any) -> dict[str, str]:
    pairs: list[tuple[Any, Any]]
    if isinstance(value, list):
        pairs = [(each.get("name"), each.get("template")) for each in value if type(each) is dict]
    else:
        pairs = list(value.items()) if isinstance(value, dict) else [("default", value)]
    return {name: text for name, text in pairs if _is_text(name) and _is_text(text)}


def _config(file: ModelFile) -> dict[str, Any]:
    refuse_stand_in(file)
    config = parse_json(file.text(), as_python=True)
    if not isinstance(config, dict):
        raise TokenizerError("must hold a JSON object; correct it, or fetch it again")
    return config


def _template(file: ModelFile) -> str:
    if not file.head.startswith(b"<") or file.head[:9].lower() == b"<!doctype":
        refuse_stand_in(file)
    # transformers opens it in text mode, which turns every line end into LF.
    return file.text().replace("\r\n", "\n").replace("\r", "\n")
