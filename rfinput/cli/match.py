"""`match`."""

import json
import logging
from argparse import Namespace

from rfinput.api import Matcher
from rfinput.cli.common import parse_overrides
from rfinput.cli.progress_display import show_progress
from rfinput.errors import InputError
from rfinput.events import Ranking
from rfinput.io.sources import open_file
from rfinput.outputs.json_lines import serialize_value
from rfinput.progress import track_items

log = logging.getLogger(__name__)


@show_progress()
def handle_match(options: Namespace) -> int:
    """Log an error for each unreadable file and rank the others. Return exit status 1 if any file failed."""
    matcher = Matcher(options.profile, vocabulary=options.vocabulary, overrides=parse_overrides(options))
    failure_count = 0
    for file_name in track_items(options.files, "matching"):
        try:
            ranking = matcher.rank(open_file(file_name, options.config))
        except InputError as error:
            log.error("%s", error)
            failure_count += 1
        else:
            print(_format_json(file_name, ranking) if options.json else _format_text(file_name, ranking))
    return min(failure_count, 1)


def _format_json(file_name: str, ranking: Ranking) -> str:
    fields = {"file": file_name, "ranking": serialize_value(ranking.candidates), "accepted": bool(ranking.accepted)}
    return json.dumps(fields if ranking.accepted else fields | {"reason": ranking.reason})


def _format_text(file_name: str, ranking: Ranking) -> str:
    decision = ranking.candidates[0].gesture if ranking.accepted else f"not accepted: {ranking.reason}"
    top_candidates = ", ".join(f"{gesture} {score:.2f}" for gesture, score in ranking.candidates[:3])
    return f"{file_name}: {decision}" + (f"  ({top_candidates})" if top_candidates else "")
