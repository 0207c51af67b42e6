"""A profile's enrolled takes. They are stored as raw samples, so a changed recognizer needs no new enrollment.

Each take is a recording named by its content hash. `index.json` maps gestures to takes, so a gesture name is never
used as a file name. Every change is committed by atomically replacing that index.
"""

import json
import re
from collections.abc import Callable, Container, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from hashlib import sha256
from io import BytesIO
from pathlib import Path
from typing import BinaryIO

from rfinput.errors import ProfileError, suggest
from rfinput.io import recording
from rfinput.io.storage import PARTIAL_SUFFIX, write_atomically
from rfinput.progress import track_items
from rfinput.samples import Kind, Measurement

FORMAT_VERSION = 1
BACKGROUND = "_background"
MAX_GESTURE_NAME_LENGTH = 64
_TAKE_FILE_PATTERN = re.compile(r"[0-9a-f]{16}\.rfi")
RawTake = Iterable[Measurement]
"""Can be iterated repeatedly. A file-backed take is read again each time, because two radars produce 13 MB/s."""


@dataclass(frozen=True)
class Examples:
    kind: Kind | None = None
    takes: Mapping[str, Sequence[RawTake]] = field(default_factory=dict)
    """By gesture; non-gesture movement is under `BACKGROUND`."""


@dataclass
class ExampleIndex:
    kind: Kind | None = None
    files: dict[str, list[str]] = field(default_factory=dict)

    def list_remaining_files(self, gesture: str, take_number: int | None) -> list[str]:
        """Return the files that would remain after deleting the 1-based `take_number`, or all takes if it is None."""
        files = _get_gesture_files(self, gesture)
        if take_number is not None and not 1 <= take_number <= len(files):
            raise ProfileError(f"{gesture!r} has takes 1 to {len(files)}, and no take {take_number}")
        return [] if take_number is None else files[: take_number - 1] + files[take_number:]

    def encode_json(self) -> bytes:
        return json.dumps({"version": FORMAT_VERSION, "kind": self.kind, "gestures": self.files}, indent=1).encode()

    @classmethod
    def from_json(cls, content: bytes, source: str) -> ExampleIndex:
        try:
            values = json.loads(content)
            if values["version"] > FORMAT_VERSION:
                raise ProfileError(f"{source}: these examples were stored by a newer rfinput; upgrade to use them")
            files = {check_gesture_name(name): list(takes) for name, takes in values["gestures"].items()}
            if not all(_TAKE_FILE_PATTERN.fullmatch(file) for takes in files.values() for file in takes):
                raise ValueError("it contains an invalid take file name")
            return cls(Kind(values["kind"]) if files else None, files)
        except (AttributeError, KeyError, RecursionError, TypeError, ValueError) as error:
            raise ProfileError(f"{source}: the example index is damaged: {error}") from error


def check_gesture_name(name: str) -> str:
    if not name or len(name) > MAX_GESTURE_NAME_LENGTH or not name.isprintable() or name != name.strip():
        raise ProfileError(
            f"{name!r} is not a valid gesture name; use 1 to {MAX_GESTURE_NAME_LENGTH} printable characters"
        )
    return name


class ExampleStore:
    def __init__(self, directory: Path) -> None:
        self.directory = directory
        self.index_path = directory / "index.json"

    def read_index(self) -> ExampleIndex:
        if not self.index_path.exists():
            return ExampleIndex()
        return ExampleIndex.from_json(self.index_path.read_bytes(), str(self.index_path))

    def has_takes(self) -> bool:
        """A damaged index counts, so that the code that reads it reports the damage."""
        try:
            return bool(self.read_index().files)
        except ProfileError:
            return True

    def read_snapshot(self) -> tuple[ExampleIndex, dict[str, bytes]]:
        """Return the index and the contents of its files, retrying if a concurrent change deletes one."""
        while True:
            index = self.read_index()
            try:
                return index, {
                    name: (self.directory / name).read_bytes() for files in index.files.values() for name in files
                }
            except FileNotFoundError as error:
                if self.read_index() == index:
                    raise _create_missing_take_error(error) from error

    def load_examples(self) -> Examples:
        index = self.read_index()
        return _build_examples(index, lambda name: _StoredTake(self.directory / name, index.kind))

    def add_examples(self, examples: Examples, *, replace: bool = False) -> int:
        """Return the number of takes added. With `replace`, first remove the stored takes of the same gestures."""
        if examples.kind is None:
            return 0
        added_count = 0
        with self._edit_index() as index:
            if index.kind not in (None, examples.kind):
                raise ProfileError(f"this profile's examples are {index.kind}; {examples.kind} need another profile")
            index.kind = examples.kind
            for gesture, takes in track_items(examples.takes.items(), "storing gestures"):
                files = index.files.setdefault(check_gesture_name(gesture), [])
                if replace:
                    files.clear()
                for take in takes:
                    content = recording.encode_recording(examples.kind, take)
                    name = f"{sha256(content).hexdigest()[:16]}.rfi"
                    if name not in files:
                        write_atomically(self.directory / name, content)
                        files.append(name)
                        added_count += 1
        return added_count

    def restore_takes(self, original: ExampleIndex, contents: Mapping[str, Mapping[str, bytes]]) -> None:
        """Add takes, by gesture and file name, at the positions that they and their gestures have in `original`."""
        with self._edit_index() as index:
            if index.kind not in (None, original.kind):
                raise ProfileError(f"the examples are now {index.kind}, so takes of {original.kind} cannot be restored")
            index.kind = original.kind
            for gesture, takes in contents.items():
                for name, content in takes.items():
                    write_atomically(self.directory / name, content)
                index.files[gesture] = _restore_order(index.files.get(gesture, []), takes, original.files[gesture])
            kept_gestures = [gesture for gesture in index.files if gesture not in contents]
            index.files = {
                name: index.files[name] for name in _restore_order(kept_gestures, contents, list(original.files))
            }

    def copy_gesture(self, old_name: str, new_name: str) -> None:
        """Index the takes of `old_name` under `new_name` too, directly after it."""
        with self._edit_index() as index:
            files = _get_gesture_files(index, old_name)
            if check_gesture_name(new_name) in index.files:
                raise ProfileError(f"there is a gesture {new_name!r} already")
            index.files = {
                name: index.files.get(name, files)
                for gesture in index.files
                for name in ((old_name, new_name) if gesture == old_name else (gesture,))
            }

    def delete_takes(self, gesture: str, take_number: int | None = None) -> None:
        """Delete the 1-based `take_number`, or the whole gesture if it is None."""
        with self._edit_index() as index:
            index.files[gesture] = index.list_remaining_files(gesture, take_number)

    @contextmanager
    def _edit_index(self) -> Iterator[ExampleIndex]:
        from filelock import FileLock

        self.directory.mkdir(parents=True, exist_ok=True)
        with FileLock(self.directory / ".lock"):
            index = self.read_index()
            try:
                yield index
                index.files = {gesture: files for gesture, files in index.files.items() if files}
                write_atomically(self.index_path, index.encode_json())
            finally:
                self._remove_orphan_files()

    def _remove_orphan_files(self) -> None:
        """Remove unindexed takes and partial files. The caller holds the lock, so no write is in progress."""
        indexed_files = {name for files in self.read_index().files.values() for name in files}
        for path in self.directory.iterdir():
            if path.suffix == PARTIAL_SUFFIX or (
                _TAKE_FILE_PATTERN.fullmatch(path.name) and path.name not in indexed_files
            ):
                path.unlink()


@dataclass(frozen=True)
class _StoredTake:
    path: Path
    kind: Kind | None

    def __iter__(self) -> Iterator[Measurement]:
        try:
            with self.path.open("rb") as file:
                yield from _decode_take(file, str(self.path), self.kind)
        except FileNotFoundError as error:
            raise _create_missing_take_error(error) from error


def describe_stored_takes(examples: Examples) -> dict[str, list[tuple[str, int]]]:
    """Return the name, which is a content hash, and the size of each take's file, by gesture."""
    try:
        return {
            gesture: [(take.path.name, take.path.stat().st_size) for take in takes if isinstance(take, _StoredTake)]
            for gesture, takes in examples.takes.items()
        }
    except FileNotFoundError as error:
        raise _create_missing_take_error(error) from error


def decode_examples(index: ExampleIndex, contents: Mapping[str, bytes], source: str) -> Examples:
    return _build_examples(
        index, lambda name: list(_decode_take(BytesIO(contents[name]), f"{source}/{name}", index.kind))
    )


def _build_examples(index: ExampleIndex, load_take: Callable[[str], RawTake]) -> Examples:
    return Examples(
        index.kind, {gesture: list(map(load_take, files)) for gesture, files in index.files.items() if files}
    )


def _decode_take(file: BinaryIO, name: str, expected_kind: Kind | None) -> Iterator[Measurement]:
    kind, samples = recording.decode_recording(file, name)
    if kind is not expected_kind:
        raise ProfileError(f"{name}: it holds {kind}, among examples that are {expected_kind}")
    return samples


def _restore_order(current: Sequence[str], restored: Container[str], original: Sequence[str]) -> list[str]:
    """Insert each `restored` item into `current`, after the last item that precedes it in `original`."""
    items = list(current)
    for position, item in enumerate(original):
        if item in restored and item not in items:
            items.insert(
                max((items.index(other) + 1 for other in original[:position] if other in items), default=0), item
            )
    return items


def _create_missing_take_error(error: FileNotFoundError) -> ProfileError:
    return ProfileError(f"the take {error.filename} is missing; delete its gesture")


def _get_gesture_files(index: ExampleIndex, gesture: str) -> list[str]:
    if not index.files:
        raise ProfileError("this profile has no enrolled gestures")
    if gesture not in index.files:
        raise ProfileError(f"no gesture {gesture!r} is enrolled; {suggest(gesture, index.files)}")
    return index.files[gesture]
