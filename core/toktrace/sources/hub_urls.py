"""Turn the URL of a model's page or file on the Hugging Face hub into a hub id.

    https://huggingface.co/org/name/blob/v1/a/vocab.json?x=y    org/name@v1:a/vocab.json
    hf.co/org/name:Q4_K_M                                       org/name:Q4_K_M

A URL is only parsed. Requests always go to the configured endpoint.
"""

from __future__ import annotations

import re
from urllib.parse import unquote

from huggingface_hub import constants

from toktrace.base.errors import TokenizerError
from toktrace.sources.hub_ids import HubId

_HUB = r"(?:https?://)?(?:www\.)?(?:huggingface\.co|hf\.co)(?::443)?"
_PAGES = "tree|blob|resolve|raw|blame|commits?"
_PATH = (
    rf"(?P<repo>[^/]+(?:/[^/]+)?)(?:/(?:{_PAGES})/(?P<revision>refs/(?:pr|convert)/[^/]+|[^/]+)"
    r"(?:/(?P<file>.+))?|/discussions(?:/.*)?)?"
)
_NOT_MODELS = ("datasets", "spaces", "collections", "docs", "papers", "blog", "api")


def is_hub_url(name: str) -> bool:
    return _hub_url(name) is not None


def _hub_url(name: str) -> re.Match[str] | None:
    hosts = f"(?:{_HUB}|{re.escape(constants.ENDPOINT)})"
    return re.fullmatch(hosts + r"(?:/([^?#]*))?(?:[?#].*)?", name.strip(), re.IGNORECASE)


def without_secrets(url: str) -> str:
    """For a message: `http://me:word@host/a?key=b` is `http://host/a`."""
    return re.split("[?#]", re.sub("(?s)://.*@", "://", url))[0]


def parse_url(name: str) -> HubId | None:
    """None if `name` is no URL. A URL of anything but a model on the hub is an error."""
    url = _hub_url(name)
    if url is None:
        if re.match(r"[A-Za-z][A-Za-z0-9+.-]+://", name):
            raise TokenizerError(
                f"{without_secrets(name)}: only URLs of the Hugging Face hub (huggingface.co) can "
                "be opened; download the file and give its path. A server can be named only to "
                "diff and check --model"
            )
        return None
    path = (url[1] or "").strip("/")
    if path.partition("/")[0] not in _NOT_MODELS and (parts := re.fullmatch(_PATH, path)):
        repo, revision, file = (unquote(part or "") for part in parts.groups())
        text = repo.removesuffix(".git")
        text += f"@{revision}" if revision not in ("", "main") else ""
        if hub_id := HubId.parse(f"{text}:{file}" if file else text, may_be_path=False):
            return hub_id
    raise TokenizerError(
        f"{name}: is not a model's page or file on the hub; expected https://huggingface.co/org/name"
    )
