from media_files import funny_title, panning, sketch_cues, write_media, write_subtitles

from funnyscenes_edge import Scanner, Settings


def test_words_flag_and_reject_scenes_and_markers_count_as_laughs(pack_directory, tmp_path):
    cues = [*sketch_cues(), (6.4, 7, "Holy shit."), (20.4, 21.8, "[audience laughing]")]
    path = funny_title(tmp_path / "a.mp4", cues=cues)
    (scene,) = Scanner(models=pack_directory).rank(path).scenes
    assert [flag.at for flag in scene.flags if flag.kind == "profanity"] == [6.4]
    assert (scene.laughs, scene.lines[-1].laugh) == (1, True)
    assert not any("laugh" in line.text for line in scene.lines)
    result = Scanner(Settings(reject_words=("tax return",)), models=pack_directory).rank(path)
    assert [(one.reason, one.detail) for one in result.rejected] == [
        ("words", '"tax return" at 5.0 s')
    ]
    assert not result.scenes


def test_an_untrained_language_is_marked(pack_directory, tmp_path):
    write_subtitles(tmp_path / "a.fr.srt", [(0, 1, "Où est passé le gâteau ?")])
    result = Scanner(models=pack_directory).rank(write_media(tmp_path / "a.mp4", panning(30)))
    assert (result.language, result.language_trained) == ("fr", False)
