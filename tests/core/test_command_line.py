from funnyscenes_edge.core.command_line import expand_wildcards


def test_only_star_and_question_mark_are_wildcards(tmp_path):
    for name in ("a [1].mp4", "a 1.mp4", "b.mp4"):
        (tmp_path / name).touch()

    def expand(pattern):
        paths = expand_wildcards([str(tmp_path / pattern)])
        return [path.removeprefix(str(tmp_path))[1:] for path in paths]

    assert expand("a*") == ["a 1.mp4", "a [1].mp4"]
    assert expand("? [1].mp4") == expand("a [1].mp4") == ["a [1].mp4"]
    assert expand("*.mov") == ["*.mov"]
