import random
import tomllib
from functools import reduce

import pytest

from rfinput.config.toml_text import format_value
from rfinput_backends.simulators.rfid.llrp_encoder import MessageType, encode_message, encode_parameter
from tests.fuzz import TARGETS, run_target
from tests.fuzz_seeds import RADAR_CONFIG

# Byte strings that a mutation inserts: separators, extreme numbers, and their binary encodings.
MUTATION_TOKENS = [
    b"",
    b"\n",
    b",",
    b'"',
    b"-",
    b"[",
    b"9",
    b"1e308",
    b"1e14",
    b"nan",
    b"\x00",
    b"\xff\xff\xff\x7f",
    b"\xff\xff\x7f\x7f",
]


def mutate_content(seed, rng):
    content = bytearray(seed)
    for _ in range(rng.randint(1, 3)):
        offset, token = rng.randrange(len(content) + 1), rng.choice([*MUTATION_TOKENS, rng.randbytes(1)])
        content[offset : offset + rng.choice([0, 1, len(token)])] = token
    return bytes(content)


@pytest.mark.slow
@pytest.mark.parametrize("target", TARGETS)
def test_mutated_input_raises_only_rfinput_error(target, tmp_path):
    rng, seeds = random.Random(0), list(TARGETS[target][2]())
    for seed in seeds:
        run_target(target, tmp_path, seed, allowed_errors=())
    for _ in range(150):
        run_target(target, tmp_path, mutate_content(rng.choice(seeds), rng))


def replace_each_node(node, replacement):
    """Yield a copy of `node` for each table, list and value in it, with `replacement` in that position."""
    children = node.items() if isinstance(node, dict) else enumerate(node) if isinstance(node, list) else ()
    for key, child in children:
        for new_child in (replacement, *replace_each_node(child, replacement)):
            copy = node.copy()
            copy[key] = new_child
            yield copy


@pytest.mark.slow
@pytest.mark.parametrize("target", ["device", "import"])
def test_toml_value_of_wrong_type_raises_only_rfinput_error(target, tmp_path):
    """Byte mutations seldom leave valid TOML with another structure."""
    (seed,) = TARGETS[target][2]()
    for replacement in (1, "", [], [{}], {}, {"": {"": 1}}):
        for values in replace_each_node(tomllib.loads(seed.decode()), replacement):
            text = "".join(f"{key} = {format_value(value)}\n" for key, value in values.items())
            run_target(target, tmp_path, text.encode())


def build_nested_report(depth):
    return encode_message(
        MessageType.RO_ACCESS_REPORT, 0, reduce(lambda inner, _: encode_parameter(240, inner), range(depth), b"")
    )


@pytest.mark.parametrize(
    ("target", "content"),
    [
        ("llrp", build_nested_report(2000)),
        ("config", RADAR_CONFIG.replace(b" 77 ", b" 1e-320 ")),
        ("profile", b"version = " + b"9" * 400),
        ("profile", b"version = " + b"9" * 5000),
        ("profile", b'sensor.config = "~nobody-here/a.cfg"'),
        ("profile", rb'sensor.config = "a\u0000"'),
        ("control", rb'{"command": "use", "profile": "~nobody-here/a.toml"}'),
        ("control", rb'{"command": "use", "profile": "~a\u0000.toml"}'),
        ("control", rb'{"command": "use", "profile": "\ud800.toml"}'),
    ],
    ids=lambda value: str(value)[:40],
)
def test_edge_case_input_raises_only_rfinput_error(target, content, tmp_path):
    run_target(target, tmp_path, content)
