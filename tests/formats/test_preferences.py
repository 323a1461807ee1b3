import pytest

from funnyscenes_edge.core.errors import InputError
from funnyscenes_edge.core.settings import Skip
from funnyscenes_edge.formats.preferences import read_skips, read_words


def test_ranges_and_words_as_people_type_them(tmp_path):
    (tmp_path / "a").write_text(
        "Recaps\nFile;Start;End\nS01*;0:00;1:02,5\n;10:00:05:00;10:00:09:12\n\n;90;1.234,5\n"
    )
    assert read_skips(tmp_path / "a") == (
        Skip(0, 62.5, "S01*"),
        Skip("10:00:05:00", "10:00:09:12"),
        Skip(90, 1234.5),
    )
    (tmp_path / "a").write_text("start,end\n10:00:09:00,10:00:05:00\n")
    with pytest.raises(InputError, match="line 2: the skip's end"):
        read_skips(tmp_path / "a")
    (tmp_path / "a").write_text('start,end\n5,"1,234"\n')
    with pytest.raises(InputError, match="line 2: '1,234' has either"):
        read_skips(tmp_path / "a")
    (tmp_path / "a").write_text(
        "# rivals\r\nAcme Cola, zoë*\r\n\r\n heck # too mild?\r\n", "utf-16"
    )
    assert read_words(tmp_path / "a") == ("Acme Cola", "heck", "zoë*")
