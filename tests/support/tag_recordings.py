"""Real recordings of stationary RFID tags, from the `hop` data set."""

from rfinput.config.store import load_profile
from rfinput.events import Gesture
from rfinput.io.example_store import Examples
from rfinput.pipeline.pipeline import Pipeline
from rfinput.pipeline.training import build_recognizers
from rfinput.samples import Kind, TagRead
from training.people import RecordedSubject


def load_still_takes(session: RecordedSubject) -> list[list[TagRead]]:
    return [session.get_take(segment) for segment in session.group_by_label()["still"]]


def count_false_gestures(session: RecordedSubject) -> int:
    """Count the gestures detected in the "still" takes, with five takes of every other label enrolled."""
    takes = {
        name: list(map(session.get_take, segments[:5]))
        for name, segments in session.group_by_label().items()
        if name != "still"
    }
    recognizers = build_recognizers(load_profile("desktop"), Kind.TAG_READS, Examples(Kind.TAG_READS, takes))
    return sum(
        isinstance(event, Gesture) for take in load_still_takes(session) for event in Pipeline(recognizers).replay(take)
    )
