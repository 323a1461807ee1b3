import pytest


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("tpo = 3", "try top"),
        ("top = 'many'", "not a valid integer"),
        ('out = "~nosuchuser/results"', "'~nosuchuser/results' names an unknown user"),
        ("top = ", "a.toml: Invalid value"),
    ],
)
def test_an_invalid_setting_is_reported(cli, tmp_path, text, message):
    (tmp_path / "a.toml").write_text(text)
    completed = cli("scan", tmp_path, "--config", tmp_path / "a.toml")
    assert completed.exit_code == 2
    assert message in completed.stderr


@pytest.mark.parametrize(
    "option",
    ["min-length", "max-length", "handles", "loudness", "stall-timeout", "settle", "poll", "top"],
)
def test_nan_is_a_usage_error(cli, tmp_path, option):
    completed = cli("watch", tmp_path, f"--{option}", "nan")
    assert completed.exit_code == 2
    assert option in completed.stderr.replace("_", "-")
