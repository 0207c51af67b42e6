"""Keeps fitted models in files beside the raw takes, which remain the stored format."""

import logging
from collections.abc import Collection
from contextlib import suppress
from dataclasses import dataclass, replace
from hashlib import sha256
from pathlib import Path
from typing import Any
from zlib import crc32

from rfinput.contracts import ModelCache
from rfinput.io.object_codec import decode_object, encode_object
from rfinput.io.storage import PARTIAL_SUFFIX, write_atomically

log = logging.getLogger(__name__)
CACHE_DIRECTORY_NAME = "cache"
CHECKSUM_SIZE = 4
_READ_ERRORS = (AttributeError, LookupError, OSError, TypeError, ValueError)


def compute_key(*values: object) -> str:
    return sha256(repr(values).encode()).hexdigest()[:16]


@dataclass(frozen=True)
class FileModelCache(ModelCache):
    directory: Path
    version_key: str
    """Identifies the takes and the code. Saving a model deletes those of other versions."""
    settings_key: str = ""
    """Profiles with different settings can share the takes, so their models are kept side by side."""

    def add_dependencies(self, *values: object) -> FileModelCache:
        return replace(self, settings_key=compute_key(self.settings_key, *values))

    def load_model(self, name: str, types: Collection[type] = ()) -> Any:
        with suppress(*_READ_ERRORS):
            content = memoryview(self._get_path(name).read_bytes())
            if content[:CHECKSUM_SIZE] == _compute_checksum(content[CHECKSUM_SIZE:]):
                return decode_object(content[CHECKSUM_SIZE:], types)
        return None

    def save_model(self, name: str, model: object, types: Collection[type] = ()) -> None:
        content = encode_object(model, types)
        try:
            # The parent is not created, since the user may have deleted the profile during the fit.
            self.directory.mkdir(exist_ok=True)
            for path in self.directory.iterdir():
                if not path.name.startswith(self.version_key) and path.suffix != PARTIAL_SUFFIX:
                    path.unlink(missing_ok=True)
            write_atomically(self._get_path(name), _compute_checksum(content) + content)
        except OSError as error:
            log.warning("cannot cache the model %r in %s: %s", name, self.directory, error.strerror)

    def _get_path(self, name: str) -> Path:
        return self.directory / f"{self.version_key}-{compute_key(self.settings_key, name)}.msgpack"


def _compute_checksum(content: bytes | memoryview) -> bytes:
    return crc32(content).to_bytes(CHECKSUM_SIZE)
