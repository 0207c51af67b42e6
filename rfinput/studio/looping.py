"""A backend that replays a recording in a loop, in real time."""

from collections.abc import Generator, Iterator
from dataclasses import replace
from pathlib import Path

from rfinput.contracts import Backend
from rfinput.errors import InputError
from rfinput.io.sources import open_file
from rfinput.runtime.driver import pace_samples
from rfinput.samples import Sample
from rfinput.ticks import insert_ticks

# Long enough to decide the last gesture, so that the end of one loop and the start of the next are separate movements.
LOOP_GAP_S = 1.5


class LoopedRecording(Backend):
    is_live = False

    def __init__(self, path: Path, config: Path | None) -> None:
        self._path, self._config = path, config
        file = open_file(path, config)
        self.kind = file.kind
        if next(file.samples(), None) is None:
            raise InputError(f"{path}: the file contains no samples")

    def samples(self) -> Generator[Sample]:
        yield from pace_samples(insert_ticks(self._repeat_samples()))

    def _repeat_samples(self) -> Iterator[Sample]:
        t = -LOOP_GAP_S
        while True:
            offset_s = None
            for sample in open_file(self._path, self._config).samples():
                offset_s = t + LOOP_GAP_S - sample.t if offset_s is None else offset_s
                t = sample.t + offset_s
                yield replace(sample, t=t)
            if offset_s is None:
                raise InputError(f"{self._path}: the file no longer contains samples")
