"""The documentation's relative links resolve, and its examples are valid."""

import re
import shlex
import subprocess
import sys
import tomllib
from pathlib import Path

import pytest

from rfinput.cli.arguments import build_parser
from rfinput.config.profile import parse_profile
from tests.support.synthetic_hand import SyntheticHand

ROOT = Path(__file__).resolve().parent.parent
PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]


def find_code_blocks(page, language):
    return re.findall(rf"^```{language}\n(.*?)^```", page.read_text(), re.DOTALL | re.MULTILINE)


def find_links(page):
    return re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", page.read_text())


def find_profiles(page):
    return [block for block in find_code_blocks(page, "toml") if "[build-system]" not in block]


def find_commands(page):
    pattern = re.compile(r"(?:^|[;&|] )rfinput ([^#;&|\n]*)", re.MULTILINE)
    return [command for block in find_code_blocks(page, "sh") for command in pattern.findall(block)]


def parametrize_pages(find_items):
    """Select the pages in which `find_items` finds something to check."""
    return pytest.mark.parametrize("page", list(filter(find_items, PAGES)), ids=lambda page: page.name)


@parametrize_pages(find_links)
def test_link_targets_and_anchors_exist(page):
    for file, anchor in find_links(page):
        target = page.parent / file if file else page
        assert target.exists(), file
        if anchor:
            headings = re.findall(r"^#+ (.*)", target.read_text(), re.MULTILINE)
            assert anchor in [re.sub(r"[^\w -]", "", heading).lower().replace(" ", "-") for heading in headings]


@parametrize_pages(find_profiles)
def test_profile_examples_parse(page):
    for text in find_profiles(page):
        assert parse_profile(tomllib.loads(text), page, Path())


@parametrize_pages(find_commands)
def test_command_examples_parse(page):
    for command in find_commands(page):
        assert build_parser().parse_args(shlex.split(command)).handler


def test_python_example_runs(tmp_path):
    SyntheticHand().add_rest().add_swipe("up").save_csv(tmp_path / "take.csv")
    (example,) = find_code_blocks(ROOT / "docs/python.md", "python")
    result = subprocess.run([sys.executable, "-c", example], cwd=tmp_path, capture_output=True, text=True, check=True)
    assert result.stdout.splitlines()[-1] == "swipe_up True"
