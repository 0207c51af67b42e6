"""Loads the public recordings of human subjects, which are stored outside the repository, as samples."""

import os
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from rfinput.samples import Measurement
from rfinput_backends.files.columns import COLUMNS, Columns, build_samples


def get_data_directory() -> Path:
    """Return the directory that contains `people/` and `captures/`."""
    if not os.environ.get("RFINPUT_TEST_DATA"):
        raise SystemExit("set RFINPUT_TEST_DATA to the directory that contains people/ and captures/")
    return Path(os.environ["RFINPUT_TEST_DATA"])


@dataclass(frozen=True)
class LabeledSegment:
    """A time interval of one recording. A segment with an empty `label` is not scored."""

    recording_index: int
    start: float
    end: float
    label: str


class RecordedSubject:
    def __init__(self, path: Path) -> None:
        self.name = path.stem
        with np.load(path) as arrays:
            self._columns = {str(name): arrays[name] for name in arrays["columns"]}
            self._offsets = arrays["offsets"]
            self.continuous_indices: list[int] = np.flatnonzero(arrays["continuous"]).tolist()
            fields = (arrays[f"event_{name}"].tolist() for name in ("recording", "start", "end", "label"))
            self.segments = [LabeledSegment(*row) for row in zip(*fields, strict=True)]
        self.kind = next(kind for kind, names in COLUMNS.items() if set(names) == set(self._columns))

    def get_recording(self, index: int) -> list[Measurement]:
        return list(build_samples(self.kind, self._get_rows(index)))

    def get_take(self, segment: LabeledSegment) -> list[Measurement]:
        """Return the samples of `segment`, with timestamps shifted to start at zero."""
        rows = self._get_rows(segment.recording_index)
        inside = (rows["t"] >= segment.start) & (rows["t"] <= segment.end)
        columns = {name: column[inside] for name, column in rows.items()}
        columns["t"] = columns["t"] - columns["t"][:1]
        return list(build_samples(self.kind, columns))

    def group_by_label(self) -> dict[str, list[LabeledSegment]]:
        groups: dict[str, list[LabeledSegment]] = {}
        for segment in self.segments:
            if segment.label:
                groups.setdefault(segment.label, []).append(segment)
        return groups

    def _get_rows(self, index: int) -> Columns:
        return {name: column[self._offsets[index] : self._offsets[index + 1]] for name, column in self._columns.items()}


def load_subjects(data_set: str) -> list[RecordedSubject]:
    return [RecordedSubject(path) for path in sorted((get_data_directory() / "people" / data_set).glob("*.npz"))]


def draw_scored_segments(segments: Iterable[LabeledSegment], max_count: int) -> list[LabeledSegment]:
    """Return the segments that the scoring script draws from `segments`. No built-in model may be fitted to them."""
    pool = list(segments)
    return [pool[index] for index in np.random.default_rng(0).permutation(len(pool))[:max_count]]
