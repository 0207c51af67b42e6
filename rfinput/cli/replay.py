"""`replay`."""

import sys
from argparse import Namespace
from contextlib import closing, nullcontext

from rfinput.cli.background_log import log_in_background
from rfinput.cli.common import install_stop_handlers, install_suspend_handler, load_profile_for_file
from rfinput.cli.progress_display import show_progress
from rfinput.io.sources import open_file
from rfinput.pipeline.training import build_recognizers
from rfinput.pipeline.validation import warn_if_no_recognizers
from rfinput.progress import track_items
from rfinput.runtime.dispatcher import OutputDispatcher
from rfinput.runtime.driver import Driver


def handle_replay(options: Namespace) -> None:
    # Events that are printed to the terminal show the progress themselves, and would overwrite the bars.
    prints_to_terminal = "json" in (options.output or ["json"]) and sys.stdout.isatty()
    with nullcontext() if prints_to_terminal else show_progress():
        _replay_files(options)


def _replay_files(options: Namespace) -> None:
    readers = [open_file(file_name, options.config) for file_name in options.files]
    kinds = dict.fromkeys(reader.kind for reader in readers)
    recognizer_sets = {kind: build_recognizers(load_profile_for_file(options, kind), kind) for kind in kinds}
    for recognizers in recognizer_sets.values():
        warn_if_no_recognizers(recognizers.factory)
    with log_in_background(), closing(OutputDispatcher()) as dispatcher:
        driver = Driver(recognizer_sets[readers[0].kind], dispatcher)
        roles = frozenset().union(*(recognizers.roles for recognizers in recognizer_sets.values()))
        dispatcher.open_outputs(driver.pipeline.recognizers.factory.profile, options.output or ["json"], roles)
        install_stop_handlers(driver.stop_requested.set)
        # Ctrl+Z stops the replay: suspending it would be useless and would leave its keys pressed.
        install_suspend_handler(driver.stop_requested.set)
        for file_name, reader in track_items(list(zip(options.files, readers, strict=True)), "files"):
            driver.restart(recognizer_sets[reader.kind])
            driver.replay_file(reader, file_name, fast=options.fast)
            driver.wait_for_outputs()
            if driver.stop_requested.is_set():
                raise KeyboardInterrupt
