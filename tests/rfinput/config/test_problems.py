"""The validation that `profile check`, `map`, `doctor` and the studio share."""

import json

import pytest

from rfinput.cli import main
from rfinput.config.problems import find_problems
from rfinput.config.profile_check import check_profile
from rfinput.config.store import create_profile, list_builtin_profiles, load_profile
from rfinput.errors import ProfileError

TUIO = 'sensor.backend = "tuio"\n'
NOTES = 'gestures.circle_cw = { mode = "notes" }\nmodes.notes.recognizers = ["letters"]\n'


def list_warnings(text):
    create_profile("mine", text.encode())
    return [problem.message for problem in find_problems(check_profile(load_profile("mine"))) if problem.is_warning]


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ('sensor.backend = "xethru"\ngestures.swipe_up = "a"', "swipe_up can never fire: this sensor gives no hand"),
        ('gestures.swipe_up = "a"\nsensitivity.swipe_up = 0', "swipe_up can never fire: the sensitivity is 0"),
        ('engagement.wake = "swipe_up"\nsensitivity.swipe_up = 0', "the wake gesture swipe_up can never fire"),
        (TUIO + 'continuous.pinch = "touch"', "the continuous pinch can never fire: no recognizer"),
        (
            'recognizers = ["touch"]\ngestures.zoom_in = "a"',
            "zoom_in can never fire: this sensor does not see separate",
        ),
        (
            TUIO + 'recognizers = ["touch"]\ngestures.zoom_in = "a"\ncontinuous.pinch = "touch"',
            "zoom_in can never fire: [c",
        ),
        (NOTES, "the mode 'notes' has no exit"),
        (NOTES + 'modes.notes.timeout_s = 5\nmodes.notes.gestures.swipe_up = "a"', "swipe_up in the mode 'notes' can"),
        ("modes.notes.timeout_s = 5", "no gesture switches to the mode 'notes'"),
        ('gestures.swipe_up = { press = "Jump" }', "no output (uinput) can send the action of swipe_up"),
        ('outputs = ["osc"]\ngestures.swipe_up = [{ press = "Jump" }, "a"]', "no output (osc) can send"),
        ('outputs = ["gamepad"]\ngestures.swipe_up = { press = "Jump" }', "no output (gamepad) can send"),
        ('gestures.swipe_up = { profile = "absent" }', "swipe_up switches to the profile 'absent', which does not"),
    ],
)
def test_setting_without_effect_is_named(text, expected):
    (message,) = list_warnings(text)
    assert message.startswith(expected)


def test_modes_that_lead_only_to_each_other_have_no_exit():
    text = "".join(
        f'{layer}gestures.circle_cw = {{ mode = "{target}" }}\n'
        for layer, target in (("", "a"), ("modes.a.", "b"), ("modes.b.", "a"))
    )
    assert list_warnings(text) == ["the mode 'a' has no exit", "the mode 'b' has no exit"]


@pytest.mark.parametrize(
    "text",
    [
        NOTES + 'modes.notes.timeout_s = 5\ngestures.a = "b"',
        NOTES + 'modes.notes.gestures.q = { mode = "default" }',
        'gestures.circle_cw = { mode = "notes" }\nmodes.notes.gestures.swipe_up = "a"',
        'outputs = ["uinput", "osc"]\ngestures.swipe_up = [{ press = "Jump" }, "a", { pause = true }]',
        TUIO + 'recognizers = ["touch"]\ngestures.zoom_in = "a"\ncontinuous.rotate = "touch"',
    ],
)
def test_effective_settings_draw_no_warning(text):
    assert list_warnings(text) == []


@pytest.mark.parametrize("name", list_builtin_profiles())
def test_builtin_profile_draws_no_warning(name):
    assert [problem for problem in find_problems(check_profile(load_profile(name))) if problem.is_warning] == []


@pytest.mark.parametrize("content", [b"", b"not a model", b"PK\x03\x04 damaged"])
def test_weights_file_that_is_no_model_is_named(content):
    path = create_profile("mine", b'recognizer.motions.weights = "custom.npz"')
    path.with_name("custom.npz").write_bytes(content)
    with pytest.raises(ProfileError, match=r"recognizer\.motions\.weights: .*custom\.npz"):
        check_profile(load_profile("mine"))


def test_check_map_show_and_doctor_report_the_same_problem(capsys, caplog):
    create_profile("mine", b'sensor.backend = "stdin"\noutputs = ["osc"]\n')
    message = "no output (osc) can send the action of swipe_up"
    for arguments in ("map swipe_up a --profile mine", "profile check mine"):
        caplog.clear()
        assert main(arguments.split()) == 0
        assert message in caplog.text
    assert capsys.readouterr().out.endswith(": 1 warning\n")
    main(["profile", "show", "mine", "--json"])
    assert json.loads(capsys.readouterr().out)["problems"] == [message]
    main(["doctor", "--profile", "mine"])
    assert f"warning profile      mine: {message}" in capsys.readouterr().out


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        # The mode's only exit needs a recognizer that only an application enables.
        ('apps.a.recognizers = ["motions", "touch"]\nmodes.m.gestures.zoom_in = { mode = "default" }', []),
        (
            'apps.a.recognizers = ["motions", "touch"]\nmodes.m.gestures.zoom_in = { mode = "default" }\n'
            "modes.m.recognizers = []",
            ["zoom_in in the mode 'm' can never fire", "the mode 'm' has no exit"],
        ),
        # The application's mapping fires only inside the mode, where a switch to that mode is an exit.
        ('apps.a.gestures.zoom_in = { mode = "m" }\nmodes.m.recognizers = ["touch"]', []),
        (
            'apps.a.gestures.zoom_in = { mode = "m" }\nmodes.m.recognizers = ["touch"]\nmodes.m.gestures.zoom_in = "a"',
            ["zoom_in in 'a' can never fire", "the mode 'm' has no exit"],
        ),
    ],
)
def test_mode_and_application_are_checked_in_combination(text, expected):
    warnings = list_warnings(TUIO + 'gestures.circle_cw = { mode = "m" }\nmodes.m.gestures.circle_cw = "a"\n' + text)
    assert [message.split(":")[0] for message in warnings if not message.startswith("circle_cw")] == expected
