"""Files that their maker publishes only inside a wheel: fetched once, verified and cached."""

import hashlib
import logging
import os
import tempfile
import zipfile
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path, PurePosixPath

from platformdirs import user_cache_path

from signtext.core.errors import InputError, SigntextError
from signtext.system.atomic import write_bytes

log = logging.getLogger(__name__)


@dataclass(frozen=True, slots=True)
class WheelFiles:
    project: str
    version: str
    python: str
    platform: str
    """With `python`, the wheel to ask for. It is never installed, so it need not suit this one."""
    digests: Mapping[str, str]
    """The SHA-256 of each file, by its path in the wheel."""
    variable: str
    """The environment variable that names a folder to use instead of the cache."""

    def read(self, name: str) -> bytes:
        """The verified content of the file with this base name."""
        digest = {PurePosixPath(path).name: digest for path, digest in self.digests.items()}[name]
        if folder := os.environ.get(self.variable):
            path = Path(folder).expanduser() / name
            if (content := _verified(path, digest)) is None:
                wanted = f"the file from {self.project} {self.version}"
                raise InputError(path, f"missing, or not {wanted}; mend or unset {self.variable}")
            return content
        cache = user_cache_path("signtext") / f"{self.project}-{self.version}"
        if (content := _verified(cache / name, digest)) is None:
            from filelock import FileLock

            cache.mkdir(parents=True, exist_ok=True)
            with FileLock(cache / ".lock"):
                # Another process may have fetched it while this one waited.
                if _verified(cache / name, digest) is None:
                    self._fetch(cache)
            content = (cache / name).read_bytes()
        return content

    def _fetch(self, cache: Path) -> None:
        log.info("first use: fetching %s %s's networks into %s", self.project, self.version, cache)
        with tempfile.TemporaryDirectory() as folder:
            try:
                with zipfile.ZipFile(self._download(Path(folder))) as wheel:
                    contents = {path: wheel.read(path) for path in self.digests}
            except (zipfile.BadZipFile, KeyError) as error:
                raise self._failure("the wheel is not the maker's") from error
        for path, content in contents.items():
            if hashlib.sha256(content).hexdigest() != self.digests[path]:
                raise self._failure(f"{path} has the wrong SHA-256")
            write_bytes(cache / PurePosixPath(path).name, content)

    def _download(self, folder: Path) -> Path:
        # An HTTP client is slow to import, and is needed only once.
        from signtext.system.indexes import NotFetched, download_wheel

        try:
            wanted = f"{self.project}=={self.version}"
            return download_wheel(wanted, self.python, self.platform, folder)
        except NotFetched as error:
            raise self._failure(str(error)) from None

    def _failure(self, cause: str) -> SigntextError:
        return SigntextError(
            f"could not fetch the networks of {self.project} {self.version} ({cause}); connect to "
            f"a package index and try again, or set {self.variable} to a folder that holds them"
        )


def _verified(path: Path, digest: str) -> bytes | None:
    content = path.read_bytes() if path.is_file() else None
    return content if content and hashlib.sha256(content).hexdigest() == digest else None
