"""`inspect`."""

import json
from argparse import Namespace

import numpy as np

from rfinput.cli.progress_display import show_progress
from rfinput.contracts import Reader
from rfinput.io.sources import open_file
from rfinput.progress import track_samples
from rfinput.samples import AdcFrame, ChannelFrame, Contacts, Hands, Kind, PointCloud, RangeFrame, TagRead

# Summary keys for the sample count, the row count and the number of distinct IDs. None omits that count.
_COUNT_KEYS = {
    Kind.CONTACTS: ("frames", "points", "contacts"),
    Kind.POINT_CLOUD: ("frames", "points", None),
    Kind.TAG_READS: ("reads", None, "tags"),
    Kind.RANGE_FRAMES: ("frames", "points", "channels"),
    Kind.ADC: ("frames", "chirps", "radars"),
    Kind.HANDS: ("frames", "skeletons", "hands"),
    Kind.CHANNELS: ("frames", "values", "channels"),
}


@show_progress()
def handle_inspect(options: Namespace) -> None:
    reader = open_file(options.file, options.config)
    summary = {"file": options.file} | summarize_recording(reader)
    if options.json:
        print(json.dumps(summary))
    else:
        print("\n".join(f"{key.replace('_', ' '):<16} {value}" for key, value in summary.items()))
    if options.plot or options.trace:
        _export_recording(reader, options)


def _export_recording(reader: Reader, options: Namespace) -> None:
    from rfinput.api import extract_trace, plot_recording
    from rfinput.cli.common import load_profile_for_file

    profile = load_profile_for_file(options, reader.kind)
    if options.plot:
        plot_recording(reader, options.plot, profile=profile)
    if options.trace:
        extract_trace(reader, options.trace, profile=profile, smooth=not options.no_smoothing)


def summarize_recording(reader: Reader) -> dict[str, object]:
    sample_count, row_count, first_t, last_t = 0, 0, 0.0, 0.0
    distinct_ids: set[object] = set()
    adc_summary: dict[str, object] = {}
    for sample in track_samples(reader.samples(), "reading"):
        first_t, last_t = first_t if sample_count else sample.t, sample.t
        sample_count += 1
        match sample:
            case Contacts():
                row_count += len(sample.contacts)
                distinct_ids.update(contact.id for contact in sample.contacts)
            case PointCloud():
                row_count += len(sample.points)
            case TagRead():
                distinct_ids.add(sample.epc)
            case RangeFrame() | ChannelFrame():
                row_count += len(sample.channel)
                distinct_ids.update(sample.channel.tolist())
            case AdcFrame():
                row_count += int(sample.received.sum())
                distinct_ids.add(sample.radar)
                adc_summary = adc_summary or _summarize_adc_frame(sample)
            case Hands():
                row_count += len(sample.skeletons)
                distinct_ids.update(skeleton.side for skeleton in sample.skeletons)
    counts = zip(_COUNT_KEYS[reader.kind], (sample_count, row_count, len(distinct_ids)), strict=True)
    duration_s = last_t - first_t
    return {
        "format": reader.format,
        "kind": reader.kind,
        **{key: count for key, count in counts if key},
        "duration_s": round(duration_s, 3),
        "rate_hz": round((sample_count - 1) / duration_s, 2) if duration_s else 0.0,
        **adc_summary,
        **reader.details(),
    }


def _summarize_adc_frame(frame: AdcFrame) -> dict[str, object]:
    """`strongest_bin` is a quick check of the settings: a wrong lane order or I/Q order changes it."""
    _, antenna_count, samples_per_chirp, _ = frame.iq.shape
    complex_samples = frame.iq[..., 0] + 1j * frame.iq[..., 1]
    power = (np.abs(np.fft.fft(complex_samples - complex_samples.mean(axis=2, keepdims=True))) ** 2).sum(axis=(0, 1))
    return {
        "antennas": antenna_count,
        "chirp_samples": samples_per_chirp,
        "range_bin_m": round(frame.range_bin_m, 4),
        "strongest_bin": int(power.argmax()),
    }
