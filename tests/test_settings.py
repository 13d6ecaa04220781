import json
import re
from pathlib import Path

import pytest

import actsure
from actsure.calls import COMMANDS, make_call, settings_of
from actsure.core.errors import ActsureError
from actsure.core.settings.groups import DataSettings, Region
from actsure.methods.table import options_for


def read(tmp_path, text):
    (tmp_path / "a.toml").write_bytes(text.encode())
    return make_call("train", {}, tmp_path / "a.toml").get(DataSettings).model_dump(exclude_defaults=True)


@pytest.mark.parametrize(
    "text",
    [
        "videos = 'C:\\temp'\ntiers = ['a', 'é']\n",
        '\ufeff# mine\r\nvideos = "C:\\\\temp" \r\n\r\n  tiers = "a, é"',
    ],
)
def test_saved_forms_read_alike(tmp_path, text):
    assert read(tmp_path, text) == {"videos": Path("C:\\temp"), "tiers": ("a", "é")}


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ('cache = "C:\\temp"', "cache holds a control character.*single quotes"),
        ('videos = "C:\\Users"', "line 1.*single quotes"),
        ("point_seconds = 1,5", "line 1, column 18"),
        pytest.param("a = " + "[" * 5000, "not TOML", id="deep"),
        pytest.param("#" * 100_001, "limit of 100,000 characters", id="long"),
        pytest.param("a." * 1001 + "a = 1", "1,000 dots", id="dotted"),
    ],
)
def test_an_unusable_file_is_explained(tmp_path, text, message):
    with pytest.raises(ActsureError, match=message):
        read(tmp_path, text)


@pytest.mark.parametrize("line_end", ["\n", "\r\n", "\r"])
@pytest.mark.parametrize("encoding", ["utf-8", "utf-16", "cp1252"])
def test_notepads_and_powershells_encodings_read_alike(tmp_path, encoding, line_end):
    (tmp_path / "a.toml").write_bytes(f"tiers = 'été'{line_end}frame_rate = 30{line_end}".encode(encoding))
    assert make_call("check", {}, tmp_path / "a.toml").get(DataSettings) == DataSettings(tiers=("été",), frame_rate=30)


def test_a_file_that_is_not_text_is_explained(tmp_path):
    (tmp_path / "a.toml").write_bytes(bytes(range(256)))
    with pytest.raises(ActsureError, match="is not text"):
        make_call("check", {}, tmp_path / "a.toml")


def test_a_checks_own_remedy_is_a_plain_sentence():
    with pytest.raises(ActsureError, match=r"cannot be '0,0,2,1'\. Give left, top"):
        make_call("predict", {"region": "0,0,2,1"}).get(Region)


@pytest.mark.parametrize(
    ("call", "message"),
    [
        ("timeline x.npy --set bin_seconds=10", "timeline has no setting bin_seconds, which is for summary."),
        ("summary DATA --set bin_second=10", "There is no setting 'bin_second'. Did you mean 'bin_seconds' or"),
        ("summary DATA --smoothing 3", "smoothing has no effect without --model"),
        ("timeline DATA/a_0_0.npy --tiers a", "tiers has no effect without --truth"),
        ("timeline DATA/a_0_0.npy --region 0,0,0.5,1", "region has no effect on .npy files"),
        ("discover DATA --region 0,0,0.5,1", "region has no effect on .npy files"),
        ("search DATA --like DATA/a_0_0.npy --streams flow", "streams has no effect on .npy files"),
        ("train DATA --out OUT --epochs 3", "The method auto has no setting epochs, which is for dear"),
        (
            "train DATA --out OUT --timeline-step-seconds 1",
            "has no setting timeline_step_seconds, which is for temporal",
        ),
        ("train DATA --out OUT --method softmax --euc-weight 2", "euc_weight has an effect only with head=evidential"),
        ("train DATA --out OUT --backbone vjepa2", "backbone has no effect on .npy files"),
        ("compare DATA --methods linear,softmax --heads 2", "heads has no effect on any of these methods"),
    ],
)
def test_a_setting_that_would_be_ignored_is_refused(run, write_sequences, tmp_path, call, message):
    data = write_sequences(tmp_path / "data", groups=3)
    outcome = run(*(word.replace("DATA", str(data)).replace("OUT", str(tmp_path / "m")) for word in call.split()))
    assert (outcome.code, message in outcome.err, len(outcome.err) < 300) == (2, True, True), outcome.err


@pytest.mark.parametrize("command", sorted(COMMANDS.keys() - {"load"}))
def test_help_lists_the_commands_settings_as_flags(run, command):
    flags = {flag.replace("-", "_") for flag in re.findall(r"^  --([a-z0-9-]+)", run(command, "--help").out, re.M)}
    own = {name for group in COMMANDS[command] for name in group.model_fields}
    assert flags & {name for each in COMMANDS for name in settings_of(each)} == own


def test_help_lists_a_named_methods_settings_with_its_defaults(run):
    text = " ".join(run("train", "--method", "ugpt", "--help").out.split())
    assert "--hidden-width N The encoder's width. [default: 80]" in text
    assert "--euc-weight" not in text


def test_one_file_serves_several_commands_and_methods(tmp_path):
    (tmp_path / "a.toml").write_text("bin_seconds = 60\nepochs = 3\nseed = 1\n[train]\nfolds = 4\n[dear]\nseed = 2\n")
    call = make_call("train", {}, tmp_path / "a.toml")
    chosen = [options_for(call, name) for name in ("linear", "dear")] + [options_for(call.with_values(seed=3), "dear")]
    assert [(each.seed, each.folds) for each in chosen] == [(1, 4), (2, 4), (3, 4)]
    assert chosen[1].epochs == 3
    (tmp_path / "a.toml").write_text("epoks = 3")
    with pytest.raises(ActsureError, match=r"no setting 'epoks'\. Did you mean 'epochs'"):
        make_call("train", {}, tmp_path / "a.toml")


def test_a_card_holds_only_what_its_method_used(write_sequences, tmp_path):
    actsure.train(write_sequences(tmp_path / "data"), out=tmp_path / "model", method="linear", rows_per_second=4)
    settings = json.loads((tmp_path / "model/model.json").read_text())["settings"]
    assert (settings["method"], settings["rows_per_second"], settings["folds"]) == ("linear", 4, 5)
    assert settings.keys() & {"epochs", "backbone", "streams", "device", "cache", "smoothing"} == set()
