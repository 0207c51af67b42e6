"""End-to-end tests of the page in headless Chromium."""

import re
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, closing, suppress
from math import log2, sqrt
from pathlib import Path

import numpy as np
import pytest

from rfinput.config.store import create_profile, get_examples_directory, list_builtin_profiles, load_profile
from rfinput.daemon import Daemon
from rfinput.io.storage import get_data_directory
from rfinput.studio.server import StudioServer
from rfinput.studio.source import Source
from tests.support.polling import DEFAULT_TIMEOUT_S, wait_until
from tests.support.skeleton_hand import SkeletonHand, format_hands_csv
from tests.support.studio import PROFILE, StudioClient, StudioHarness, create_zigzag_hand, run_studio
from tests.support.synthetic_hand import SyntheticHand, format_key_events, get_gesture_names

pytestmark = pytest.mark.slow
expect = pytest.importorskip("playwright.sync_api").expect
MARKUP = "<img src=x onerror=alert(1)>"
# The simulated radar runs in real time, so on an overloaded machine the driver correctly drops a late movement.
MAX_ATTEMPTS = 4


@pytest.fixture
def page(browser):
    """Any console error or warning, alert, or request that leaves loopback fails the test."""
    with closing(browser.new_page(viewport={"width": 1280, "height": 800})) as page:
        errors = []
        page.set_default_timeout(DEFAULT_TIMEOUT_S * 1000)
        page.on("console", lambda message: errors.append(message.text))
        page.on("pageerror", lambda error: errors.append(error.stack))
        page.on("dialog", lambda dialog: errors.append(dialog.message))
        page.on("request", lambda request: request.url.startswith("http://127.0.0.1:") or errors.append(request.url))
        yield page
        assert not errors


@pytest.fixture
def studio_factory(page):
    with ExitStack() as stack:

        def open_section(section, profile_text=PROFILE, takes=None):
            harness = stack.enter_context(closing(StudioHarness(profile_text, takes)))
            page.goto(f"{harness.address}#{section}")
            expect(page.get_by_role("heading", name=section.title(), exact=True)).to_be_visible()
            return harness

        yield open_section


def get_button(scope, name):
    return scope.get_by_role("button", name=name, exact=True)


def navigate_to_section(page, section):
    link = page.get_by_role("navigation", name="Sections").get_by_role("link", name=section)
    link.click()
    # The previous section stays visible until the browser has dispatched the hashchange event.
    expect(link).to_have_attribute("aria-current", "page")


def save_dialog(page):
    get_button(page, "Save").click()
    expect(page.get_by_role("dialog")).to_have_count(0)


def complete_prompts(page, expected_text):
    """Wait for the prompts to end and save, restarting them until the dialog shows `expected_text`."""
    for _ in range(MAX_ATTEMPTS):
        get_button(page, "Skip this step").click()
        expect(get_button(page, "Start again")).to_be_visible()
        if expected_text in (dialog_text := page.get_by_role("dialog").inner_text()):
            return save_dialog(page)
        get_button(page, "Start again").click()
    return pytest.fail(dialog_text)


def get_score(page, label):
    return page.locator(f"dt:text-matches('^{label}') + dd")


def test_skeleton_is_drawn(page, tmp_path):
    (tmp_path / "take.csv").write_text(format_hands_csv(SkeletonHand().add_rest(20).create_frames()))
    has_bone_pixels = """canvas => {
        const { data } = canvas.getContext("2d").getImageData(0, 0, canvas.width, canvas.height);
        const isColoured = (red, i) => i % 4 === 0 && data[i + 3] === 255 && Math.abs(red - data[i + 2]) > 60;
        return data.filter(isColoured).length > 50;
    }"""
    with run_studio("--file", tmp_path / "take.csv", "--profile", "camera") as address:
        page.goto(address)
        wait_until(lambda: page.get_by_role("img", name="Skeleton").evaluate(has_bone_pixels), "the skeleton")
        page.goto("about:blank")


def test_calibrate_enroll_map_and_recognize_end_to_end(page):
    original_path = create_profile(
        "mine", original_text := b'version = 1\n[gestures]\nswipe_left = "alt+left"  # back\n'
    )
    with run_studio("--sensor", "mmwave", "--profile", "mine") as address:
        page.goto(address)
        expect(page.get_by_role("img", name="Points")).to_be_visible()
        navigate_to_section(page, "Teach")
        get_button(page, "Calibrate").click()
        complete_prompts(page, "1 of 1 gesture recognised")
        expect(page.get_by_text("Done", exact=True)).to_be_visible()

        get_button(page, "Teach a gesture").click()
        page.get_by_label("Name").fill("zed")
        page.get_by_label("The simulated person makes").select_option("zigzag")
        get_button(page, "Start").click()
        complete_prompts(page, "3 takes ready to save")
        expect(page.get_by_role("region", name="zed").get_by_role("img")).to_have_count(3)
        expect(page.get_by_role("region", name="Confusion")).to_contain_text("of 3 takes right")

        navigate_to_section(page, "Map")
        get_button(page, "Edit zed").click()
        get_button(page, "Record").click()
        page.keyboard.press("Control+Shift+K")
        save_dialog(page)

        navigate_to_section(page, "Live")
        last_movement = page.get_by_role("region", name="Last movement")
        for _ in range(MAX_ATTEMPTS):
            get_button(page, "Perform zed").click()
            with suppress(AssertionError):
                expect(last_movement).to_contain_text("Would send", timeout=10_000)
                break
        expect(last_movement).to_contain_text("zedWould sendCtrlShiftK")
        with closing(StudioClient(address)) as client:
            saved_text = Path(client.send_command("get_overview")["path"]).read_text()
    assert 'swipe_left = "alt+left"  # back\nzed = "ctrl+shift+k"' in saved_text and "zone_m" in saved_text
    assert original_path.read_bytes() == original_text and not get_examples_directory("mine").exists()


@pytest.mark.parametrize("name", [MARKUP, "../x", "constructor"])
def test_gesture_name_cannot_inject_markup_or_escape_examples_directory(page, studio_factory, isolated_home, name):
    harness = studio_factory("live")
    for seed in range(2):
        harness.sensor.play_hand(create_zigzag_hand(seed))
        expect(page.locator(".decision")).to_have_text(name if seed else "Rejected")
        get_button(page, "That was wrong").click()
        page.get_by_label("What it was").select_option("example")
        page.get_by_label("Which gesture").fill(name)
        save_dialog(page)
    navigate_to_section(page, "Teach")
    expect(page.get_by_role("heading", name=name)).to_be_visible()
    expect(page.get_by_role("region", name="Confusion").get_by_role("rowheader")).to_have_text(name)
    navigate_to_section(page, "Map")
    expect(page.get_by_role("row").filter(has_text=name)).to_contain_text("Not mapped")
    get_button(page, f"Edit {name}").click()
    page.get_by_label("Keys", exact=True).fill("f5")
    save_dialog(page)
    assert page.locator("img").count() == 1
    assert name in load_profile("mine").mapping.default_mode.gestures
    other_paths = {harness.profile_path, get_data_directory() / ".edits.lock"}
    written_paths = {path for path in isolated_home.rglob("*") if path.is_file()} - other_paths
    examples_directory = get_examples_directory("mine")
    assert {path.parent for path in written_paths} - {examples_directory / "cache"} == {examples_directory}


def test_undo_restores_deleted_take(page, studio_factory):
    studio_factory("teach", takes={"zed": [create_zigzag_hand(seed).samples for seed in range(3)]})
    takes = page.get_by_role("region", name="zed").get_by_role("img")
    get_button(page, "Delete take 2 of zed").click()
    expect(takes).to_have_count(2)
    get_button(page, "Undo").click()
    expect(takes).to_have_count(3)


def test_mapping_is_recorded_previewed_and_saved_with_keyboard_only(page, studio_factory):
    harness = studio_factory("map")
    get_button(page, "Edit swipe_up").focus()
    for key in ("Enter", "Tab", "Tab", "Space", "Shift+Tab"):
        page.keyboard.press(key)
    expect(page.get_by_label("Keys", exact=True)).to_have_value("shift+tab")
    page.keyboard.press("Tab")
    page.keyboard.press("Enter")
    preview = page.get_by_role("region", name="Trial")
    expect(preview).to_be_visible()
    harness.sensor.play_hand(SyntheticHand().add_rest().add_swipe("up"))
    expect(preview).to_contain_text("swipe_upWould sendShiftTab")
    assert not format_key_events(harness.sent_events)
    for key in ("Tab", "Tab", "Enter"):
        page.keyboard.press(key)
    expect(page.get_by_role("dialog")).to_have_count(0)
    expect(get_button(page, "Edit swipe_up")).to_be_focused()
    wait_until(lambda: not harness.is_paused, "the driver to resume")
    harness.sensor.play_hand(SyntheticHand().add_absence().add_rest().add_swipe("up"))
    assert format_key_events(harness.sent_events) == "+shift +tab -tab -shift"


def test_page_creates_modes_and_application_rules(page, studio_factory):
    harness = studio_factory("map")
    for button_label, name, action in (("Add a mode", "media", "hello"), ("Add an application", "firefox", "there")):
        get_button(page, button_label).click()
        page.get_by_label("Name", exact=True).fill(name)
        get_button(page, "Add").click()
        expect(page.get_by_role("heading", name=name, exact=True)).to_be_visible()
        get_button(page, "Edit swipe_left").click()
        page.get_by_role("combobox", name="Action").select_option("Type text")
        page.get_by_label("Text", exact=True).fill(action)
        save_dialog(page)
    layers = load_profile("mine").mapping.layers
    assert layers["media", ""].gestures["swipe_left"][0].text == "hello"
    assert layers["default", "firefox"].gestures["swipe_left"][0].text == "there"
    get_button(page, "Remove firefox").click()
    expect(get_button(page, "firefox")).to_have_count(0)
    assert harness.profile_path.read_text().startswith(PROFILE) and "firefox" not in harness.profile_path.read_text()


def test_editor_reports_concurrent_edit_and_invalid_toml(page, studio_factory):
    harness = studio_factory("map")
    get_button(page, "Edit swipe_left").click()
    page.get_by_label("Keys", exact=True).fill("f2")
    harness.profile_path.write_text(edited_text := PROFILE.replace("alt+left", "f1"))
    get_button(page, "Save").click()
    expect(page.get_by_role("dialog")).to_contain_text('It is now "f1"')
    get_button(page, "Cancel").click()
    assert harness.profile_path.read_text() == edited_text
    harness.profile_path.write_text("[gestures")
    expect(page.get_by_role("alert").filter(has_text="not valid TOML")).to_be_visible()


def test_practice_scores_pointing(page, studio_factory):
    harness = studio_factory("practice")
    get_button(page, "Point").click()
    pad = page.get_by_label("Pointing pad")
    expect(pad).to_be_visible()
    previous_pad = pad.element_handle()
    page.get_by_label("How to click").select_option("dwell")
    previous_pad.wait_for_element_state("hidden")
    radius_m = 0.38 * pad.bounding_box()["height"] / 4000
    hand = SyntheticHand(noise_m=0.0002).add_rest(0.3)
    for target_index in range(12):
        hand.add_move(
            1j * radius_m * np.exp(-2j * np.pi * target_index * 6 / 11) - hand.position, duration_s=0.5
        ).add_rest(1.2)
    harness.sensor.play_hand(hand)
    assert harness.is_paused
    expect(page.get_by_text("Round over")).to_be_visible()
    expect(get_score(page, "Accuracy")).to_have_text("100%")
    expect(get_score(page, "Time for each")).to_have_text(re.compile(r"1\.[67]\d s"))
    expect(get_score(page, "Throughput")).to_have_text(re.compile(r"[1-5]\.\d\d bit/s"))
    navigate_to_section(page, "Live")
    wait_until(lambda: not harness.is_paused, "the driver to resume")


def test_throughput_uses_standard_deviation_of_clicks(page, studio_factory):
    studio_factory("live")
    trials = [
        {"from": [0, 0], "target": [0, 400], "click": [7, 400 + offset_px], "durationS": 0.8}
        for offset_px in (-10, 10) * 2
    ]
    throughput = page.evaluate("async (trials) => (await import('./throughput.js')).computeThroughput(trials)", trials)
    assert throughput == pytest.approx(log2(400 / (4.133 * sqrt(400 / 3)) + 1) / 0.8)


@pytest.mark.parametrize(("task", "factor"), [("Pinch", 1.6), ("Rotate", np.exp(0.7j))])
def test_practice_scores_pinch_and_rotation(page, studio_factory, task, factor):
    harness = studio_factory("practice")
    get_button(page, task).click()
    expect(get_score(page, "Attempts")).to_have_text("0 of 6")
    # The second target is in the opposite direction, so the same movement misses it.
    harness.sensor.play_hand(
        SyntheticHand(finger_offsets=(-0.04, 0.04))
        .add_rest()
        .add_pinch(factor)
        .add_rest(2)
        .add_pinch(factor)
        .add_rest()
    )
    expect(get_score(page, "Attempts")).to_have_text("2 of 6")
    expect(get_score(page, "Accuracy")).to_have_text("50%")


def test_practice_scores_handwriting(page, studio_factory):
    harness = studio_factory("practice")
    get_button(page, "Write digits").click()
    expect(page.locator(".practice-prompt")).to_contain_text("Write")
    prompted_digit = page.locator(".practice-prompt strong").inner_text()
    harness.sensor.play_hand(SyntheticHand().add_rest().add_polyline(0.07, 0.02 - 0.12j).add_rest(1.5))
    expect(page.locator(".practice-prompt")).to_contain_text(
        "7 was right" if prompted_digit == "7" else f"The last was 7, not {prompted_digit}"
    )
    expect(get_score(page, "Accuracy")).to_have_text("100%" if prompted_digit == "7" else "0%")
    assert not get_gesture_names(harness.sent_events)


def test_page_reports_missing_sensor_and_disconnection(page, tmp_path):
    with run_studio(
        "--set", f"sensor.cli_port={tmp_path}/cli", "--set", f"sensor.data_port={tmp_path}/data"
    ) as address:
        page.goto(address)
        expect(page.get_by_text("rfinput studio --sensor mmwave")).to_be_visible()
        navigate_to_section(page, "Practice")
        expect(page.get_by_text("The sensor gives no signal")).to_be_visible()
    expect(page.get_by_text("The connection to the studio has ended")).to_be_visible()


def test_undo_reverts_its_entry_after_a_comment_was_changed_in_an_editor(page, studio_factory):
    harness = studio_factory("map")
    get_button(page, "Edit swipe_up").click()
    page.get_by_label("Keys", exact=True).fill("f5")
    save_dialog(page)
    harness.profile_path.write_text(harness.profile_path.read_text().replace("# Turning", "# Flipping"))
    get_button(page, "Undo the change to gestures.swipe_up").click()
    expect(page.get_by_text("Undone")).to_be_visible()
    assert harness.profile_path.read_text() == PROFILE.replace("# Turning", "# Flipping")


def test_removing_a_mode_keeps_the_next_comment_and_clears_its_warning(page, studio_factory):
    ending = '\n# For the browser\n[apps.firefox]\nmatch = ["*fox"]\n'
    harness = studio_factory("map", f"{PROFILE}\n[modes.notes]\ntimeout_s = 5\n{ending}")
    problems = page.get_by_role("region", name="Problems")
    expect(problems).to_contain_text("no gesture switches to the mode 'notes'")
    get_button(page, "notes").click()
    get_button(page, "Remove notes").click()
    expect(problems).to_have_count(0)
    assert harness.profile_path.read_text() == PROFILE + ending


def test_trial_holds_the_driver_through_a_typo_and_follows_the_text_on_screen(page, studio_factory):
    harness = studio_factory("map", f"{PROFILE}\n[modes.notes]\n")
    trial = page.get_by_role("region", name="Trial")

    def swipe_when_ready(hint):
        expect(trial).to_contain_text(hint)
        harness.sensor.play_hand(SyntheticHand().add_absence().add_rest().add_swipe("left"))

    get_button(page, "Edit swipe_left").click()
    get_button(page.get_by_role("dialog"), "Try without sending").click()
    expect(trial).to_contain_text("Make the gesture")
    page.get_by_label("Keys", exact=True).fill("ctlr+t")
    swipe_when_ready("Correct the action")
    expect(page.get_by_role("dialog")).to_contain_text("did you mean 'ctrl'")
    page.get_by_label("Keys", exact=True).fill("f7")
    swipe_when_ready("Make the gesture")
    expect(trial).to_contain_text("Would sendF7")
    page.get_by_role("combobox", name="Action").select_option("Something else, as TOML")
    page.get_by_label("Value").fill('[{ scroll = "down", notches = 7 }, { zoom = 1.5 }, { mode = "notes" }]')
    swipe_when_ready("Make the gesture")
    expect(trial).to_contain_text(
        "Scroll 7 notches downthenTouchpad pinch \N{MULTIPLICATION SIGN}1.5Would switch to the mode notes"
    )
    assert harness.is_paused and not get_gesture_names(harness.sent_events)


def test_trial_shows_the_total_of_a_continuous_gesture(page, studio_factory):
    text = 'sensor.backend = "tuio"\nrecognizers = ["touch"]\ncontinuous.pinch = { increase = "a", step_factor = 1.3 }'
    harness = studio_factory("map", text)
    get_button(page, "Try without sending").click()
    trial = page.get_by_role("region", name="Trial")
    expect(trial).to_contain_text("Make the gesture")
    harness.sensor.play_hand(
        SyntheticHand(finger_offsets=(-0.04, 0.04)).add_rest().add_pinch(2).add_rest().add_absence()
    )
    expect(trial).to_have_text("pinchWould sendA\N{MULTIPLICATION SIGN}2")


def test_practice_ignores_mode_switches(page, studio_factory):
    text = PROFILE.replace('"alt+left"', '{ mode = "notes" }') + "\n[modes.notes]\nrecognizers = []\n"
    harness = studio_factory("practice", text)
    expect(get_score(page, "Asked")).to_have_text("0 of 10")
    harness.sensor.play_hand(SyntheticHand().add_rest().add_swipe("left", 2).add_swipe("up"))
    expect(get_score(page, "Asked")).to_have_text("2 of 10")


def test_calibration_with_nothing_to_save_offers_no_save(page, studio_factory):
    studio_factory("teach", 'sensor.backend = "tuio"\nrecognizers = []\n')
    expect(page.get_by_text("Not needed")).to_be_visible()
    get_button(page, "Calibrate").click()
    expect(page.get_by_role("dialog")).to_contain_text("no calibration to save")
    expect(get_button(page, "Save")).to_be_hidden()


def test_uncalibrated_tag_array_is_not_done(page):
    create_profile("tags", list_builtin_profiles()["rfid-array"].read_bytes() + b"[engagement]\nzone_m.x = [-1, 1]\n")
    with run_studio("--profile", "tags", "--set", "sensor.host=127.0.0.1", "--set", "sensor.port=1") as address:
        page.goto(f"{address}#teach")
        expect(page.get_by_text("Not yet")).to_be_visible()


def test_double_click_deletes_one_take_and_the_last_take_reports_its_mapping(page, studio_factory):
    studio_factory("teach", f'{PROFILE}zed = "f5"\n', {"zed": [create_zigzag_hand(seed).samples for seed in range(2)]})
    takes = page.get_by_role("region", name="zed").get_by_role("img")
    get_button(page, "Delete take 1 of zed").click()
    expect(takes).to_have_count(1)
    # The second click of a slow double click lands on the take that has moved into the first one's position.
    get_button(page, "Delete take 1 of zed").hover()
    page.mouse.down(click_count=2)
    page.mouse.up(click_count=2)
    get_button(page, "Undo deleting a take of zed").click()
    expect(takes).to_have_count(2)
    for remaining_count in (1, 0):
        get_button(page, "Delete take 1 of zed").click()
        expect(takes).to_have_count(remaining_count)
    expect(page.get_by_text("Deleted the last take of zed, and its mapping in mine")).to_be_visible()


def test_first_run_page_leads_to_setup(page, monkeypatch):
    monkeypatch.setattr("rfinput_backends.serial_ports.comports", list)
    daemon = Daemon("desktop", outputs=[], wait_for_sensor=True)
    with ThreadPoolExecutor() as executor, closing(StudioServer(daemon, Source("sensor"))) as server:
        executor.submit(daemon.serve)
        try:
            wait_until(lambda: daemon.drivers, "the driver")
            page.goto(server.address)
            expect(page.get_by_text("No sensor has been set up yet. Run rfinput setup")).to_be_visible()
        finally:
            daemon.stop()
