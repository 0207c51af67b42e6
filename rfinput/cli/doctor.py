"""`doctor`."""

import json
from argparse import Namespace
from dataclasses import asdict
from textwrap import indent

from rfinput.cli.common import parse_overrides
from rfinput.diagnosis.findings import Finding
from rfinput.diagnosis.runner import run_checks


def handle_doctor(options: Namespace) -> int:
    """Return exit status 1 if any finding is a fault, otherwise 0, even with warnings."""
    fault_count = 0
    for finding in run_checks(options.profile, parse_overrides(options)):
        fault_count += finding.status == "fault"
        print(_format_json(finding) if options.json else _format_text(finding), flush=True)
    if not options.json:
        print(f"\n{fault_count or 'no'} fault{'s' * (fault_count != 1)} found")
    return min(fault_count, 1)


def _format_json(finding: Finding) -> str:
    fields = asdict(finding)
    metrics = fields.pop("figures") or {}
    return json.dumps({"type": "check", **fields, **metrics})


def _format_text(finding: Finding) -> str:
    prefix = f"{finding.status:<8}{finding.check:<13}"
    return f"{prefix}{finding.message}\n{indent(finding.remedy, ' ' * len(prefix))}".rstrip()
