"""Finding a wheel where the user's pip or uv would, without needing either."""

import configparser
import os
import re
import ssl
import sys
import tomllib
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import httpx2
from platformdirs import site_config_dir, user_config_path
from unearth import PackageFinder, TargetPython
from unearth.auth import MultiDomainBasicAuth
from unearth.errors import HashMismatchError, UnpackError
from unearth.fetchers import PyPIClient

from signtext.core.errors import InputError, in_brief

_PYPI = "https://pypi.org/simple/"
_TIMEOUT = 30
_CREDENTIALS = re.compile(r"(?<=://)[^/\s]*@")


class NotFetched(Exception):
    """Its text says what each place answered."""


@dataclass(frozen=True, slots=True)
class _Settings:
    find_links: list[str]
    indexes: list[str]
    pip: dict[str, str]


def download_wheel(requirement: str, python: str, platform: str, folder: Path) -> Path:
    """From the first place that has it. The caller verifies what is inside."""
    settings, answers = _settings(), []
    major, minor = map(int, python.split("."))
    target = TargetPython((major, minor), [f"cp{major}{minor}"], "cp", [platform])
    places = [("find_links", place) for place in settings.find_links]
    places += [("index_urls", place) for place in settings.indexes]
    for kind, place in places:
        replies: list[httpx2.Response] = []
        where: dict[str, Any] = {kind: [place]}
        try:
            with _client(settings, replies) as client:
                finder = PackageFinder(client, target_python=target, only_binary=[":all:"], **where)  # type: ignore[arg-type]
                if found := finder.find_best_match(requirement).best:
                    return finder.download(found.link, folder)
            refusals = [reply for reply in replies if reply.is_error]
            answer = f"HTTP {refusals[-1].status_code}" if refusals else "no such wheel"
            if place.startswith("http:") and not replies:
                answer = "plain HTTP is used only for a host that PIP_TRUSTED_HOST names"
        except HashMismatchError:
            answer = "the wheel has the wrong SHA-256"
        except (httpx2.HTTPError, httpx2.InvalidURL, UnpackError, OSError, ValueError) as error:
            answer = in_brief(error)
        answers.append(f"{place}: {answer}")
    raise NotFetched(_CREDENTIALS.sub("", "; ".join(answers)) or "pip's no-index is set")


def _client(settings: _Settings, replies: list[httpx2.Response]) -> PyPIClient:
    pip = settings.pip
    authorities = pip.get("cert") or os.environ.get("REQUESTS_CA_BUNDLE")
    context = ssl.create_default_context(cafile=authorities) if authorities else None
    context = context or httpx2.create_ssl_context()
    if own := pip.get("client-cert"):
        context.load_cert_chain(own)
    return PyPIClient(
        trusted_hosts=pip.get("trusted-host", "").split(),
        verify=context,
        proxy=pip.get("proxy") or None,
        timeout=float(pip.get("timeout") or pip.get("default-timeout") or _TIMEOUT),
        follow_redirects=True,
        auth=MultiDomainBasicAuth(prompting=False, index_urls=settings.indexes),
        event_hooks={"response": [replies.append]},
    )


def _settings() -> _Settings:
    """The public index is asked only if neither tool names one to use in its place."""
    pip, (uv_main, uv_extra, uv_links) = _pip_settings(), _uv_settings()
    main = [*pip.get("index-url", "").split(), *uv_main] or [_PYPI]
    indexes = [*main, *pip.get("extra-index-url", "").split(), *uv_extra]
    if pip.get("no-index", "").lower() in ("1", "true", "yes", "on"):
        indexes = []
    links = [
        str(Path(link).expanduser()) if link[0] == "~" else link
        for link in (*pip.get("find-links", "").split(), *uv_links)
    ]
    return _Settings(list(dict.fromkeys(links)), list(dict.fromkeys(indexes)), pip)


def _pip_settings() -> dict[str, str]:
    parser = configparser.RawConfigParser()
    for path in _pip_files():
        try:
            parser.read(path)
        except (configparser.Error, UnicodeDecodeError):
            raise InputError(path, "is not a pip configuration; mend it") from None
    sections = (parser[name] for name in ("global", "install", "download") if name in parser)
    pairs = [pair for section in sections for pair in section.items()]
    pairs += [(name[4:], value) for name, value in os.environ.items() if name.startswith("PIP_")]
    return {name.lower().replace("_", "-"): value for name, value in pairs if value}


def _pip_files() -> Iterator[Path]:
    """In pip's order, where the last wins."""
    named = os.environ.get("PIP_CONFIG_FILE")
    if named == os.devnull:
        return
    name, legacy = ("pip.ini", "pip") if os.name == "nt" else ("pip.conf", ".pip")
    shared = site_config_dir("pip", appauthor=False, multipath=True).split(os.pathsep)
    yield from (Path(folder, name) for folder in (*shared, "/etc"))
    if not (named and Path(named).exists()):
        yield from (Path.home() / folder / name for folder in (legacy, ".config/pip"))
        yield user_config_path("pip", appauthor=False, roaming=True) / name
    yield Path(sys.prefix, name)
    if named:
        yield Path(named)


def _uv_settings() -> tuple[list[str], list[str], list[str]]:
    """The indexes that replace the public one, the others, and the lists of files."""
    variable = os.environ.get
    main = (variable("UV_DEFAULT_INDEX") or variable("UV_INDEX_URL", "")).split()
    extra = [*variable("UV_INDEX", "").split(), *variable("UV_EXTRA_INDEX_URL", "").split()]
    links = list(filter(None, variable("UV_FIND_LINKS", "").split(",")))
    for path in filter(Path.is_file, _uv_files()):
        try:
            document = tomllib.loads(path.read_text("utf-8"))
            for table in (document, document.get("pip", {})):
                for index in table.get("index", ()):
                    if index.get("default") or not index.get("explicit"):
                        (main if index.get("default") else extra).append(index["url"])
                main += filter(None, [table.get("index-url")])
                extra += table.get("extra-index-url", ())
                links += table.get("find-links", ())
        except (ValueError, KeyError, TypeError, AttributeError):
            raise InputError(path, "is not a uv configuration; mend it") from None
    # In a variable, an index may follow its name.
    main, extra = ([re.sub(r"^[\w.-]+=", "", url) for url in urls] for urls in (main[:1], extra))
    return main, extra, links


def _uv_files() -> list[Path]:
    """In uv's order, where the first wins."""
    variable = os.environ.get
    if named := variable("UV_CONFIG_FILE"):
        return [Path(named)]
    if os.name == "nt":
        folders = [variable("APPDATA", ""), variable("PROGRAMDATA", "")]
    else:
        own = variable("XDG_CONFIG_HOME") or str(Path.home() / ".config")
        folders = [own, *variable("XDG_CONFIG_DIRS", "/etc/xdg").split(":"), "/etc"]
    return [Path(folder, "uv", "uv.toml") for folder in folders if folder]
