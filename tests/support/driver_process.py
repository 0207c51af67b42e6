"""Runs the CLI in a subprocess, against a simulated sensor in the test process."""

import json
import socket
import subprocess
import threading

from tests.support.polling import wait_until
from tests.support.synthetic_hand import RFINPUT_COMMAND


def format_sensor_options(simulator):
    return [
        f"--set={key}={json.dumps(value)}" for key, value in simulator.settings.items() if key.startswith("sensor.")
    ]


class CliProcess:
    def __init__(self, *arguments):
        pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "stdin": subprocess.PIPE}
        self.process = subprocess.Popen([*RFINPUT_COMMAND, *map(str, arguments)], text=True, **pipes)
        self.lines, self.log = [], ""
        self._readers = [threading.Thread(target=read, daemon=True) for read in (self._read_lines, self._read_log)]
        for reader in self._readers:
            reader.start()

    def get_events(self, event_type):
        return [line for line in map(json.loads, list(self.lines)) if line["type"] == event_type]

    def format_key_events(self):
        return " ".join(("+" if line["down"] else "-") + line["key"] for line in self.get_events("key"))

    def wait_until(self, condition, description, **options):
        return wait_until(condition, description, lambda: f"{self.log}\n{self.lines[-10:]}", **options)

    def wait_for_log(self, text, min_count=1):
        self.wait_until(lambda: self.log.count(text) >= min_count, repr(text))

    def wait_for_keys(self, expected):
        self.wait_until(lambda: self.format_key_events() == expected, expected)

    def wait_for_exit(self):
        status = self.process.wait(120)
        for reader in self._readers:
            reader.join()
        assert "Traceback" not in self.log, self.log
        return status

    def close(self):
        self.process.kill()
        self.wait_for_exit()

    def _read_lines(self):
        for line in self.process.stdout:
            self.lines.append(line)

    def _read_log(self):
        while character := self.process.stderr.read(1):
            self.log += character


def find_free_udp_port():
    with socket.socket(socket.AF_INET, socket.SOCK_DGRAM) as probe:
        probe.bind(("127.0.0.1", 0))
        return probe.getsockname()[1]
