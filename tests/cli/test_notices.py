import re


def test_notices_list_the_models_and_only_the_runtime_dependencies(cli):
    notices = cli("notices").stdout
    assert "x264" in notices
    assert "openai/whisper-base" in notices
    packages = {name.lower() for name in re.findall(r"={80}\n\n(\S+) \d", notices)}
    assert {"av", "openvino", "onnxruntime", "werkzeug"} <= packages
    assert not packages & {"torch", "pytest"}


def test_notices_need_no_pack(run_python, tmp_path):
    notices = run_python("-m", "funnyscenes_edge", "notices", FUNNYSCENES_MODELS=str(tmp_path))
    assert "Not listed: no model pack" in notices
    assert "scipy" in notices
