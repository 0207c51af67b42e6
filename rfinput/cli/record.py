"""`record`."""

import logging
from argparse import Namespace
from collections.abc import Iterator
from contextlib import contextmanager
from itertools import chain
from math import inf
from pathlib import Path
from threading import Event

from rfinput.cli.common import install_stop_handlers, load_selected_profile
from rfinput.control.sensor_lease import lease_samples
from rfinput.errors import RfinputError, SensorError
from rfinput.io.recording import RecordingWriter
from rfinput.io.sources import open_sensor
from rfinput.samples import Kind, Tick

log = logging.getLogger(__name__)


def handle_record(options: Namespace) -> None:
    path = Path(options.file)
    if path.exists() and not options.force:
        raise RfinputError(f"{path} exists already; choose another name, or pass --force to replace it")
    sensor = open_sensor(load_selected_profile(options))
    with lease_samples(sensor) as samples:
        # Open the file only after the first measurement, so that a failing sensor does not truncate it.
        first_sample = next((sample for sample in samples if not isinstance(sample, Tick)), None)
        if first_sample is None:
            raise RfinputError("the sensor's stream ended before the first measurement")
        stop_requested, sample_count, last_t = Event(), 0, first_sample.t
        install_stop_handlers(stop_requested.set)
        with _open_recording_writer(path, sensor.kind) as writer:
            log.info("recording to %s; press Ctrl+C to stop", path)
            for sample in chain([first_sample], samples):
                if stop_requested.is_set() or sample.t - first_sample.t >= (options.seconds or inf):
                    break
                writer.write_sample(sample)
                sample_count, last_t = sample_count + (not isinstance(sample, Tick)), sample.t
    log.info("saved %d samples, %.1f s", sample_count, last_t - first_sample.t)


@contextmanager
def _open_recording_writer(path: Path, kind: Kind) -> Iterator[RecordingWriter]:
    file = path.open("wb")
    try:
        with file:
            writer = RecordingWriter(file, kind)
            try:
                yield writer
            finally:
                writer.flush()
    except (OSError, SensorError) as error:
        cause = error.strerror if isinstance(error, OSError) else error
        raise RfinputError(f"{path}: {cause}; the recording ends here, but the saved samples are readable") from error
