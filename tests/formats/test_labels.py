import pytest

from funnyscenes_edge.core.errors import InputError
from funnyscenes_edge.formats.labels import read_boundaries


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
@pytest.mark.parametrize(
    "text",
    [
        "first_frame,last_frame\n0,99\n100,1199\n1210,2000\n",
        "Reel one\r\n\r\nFirst Frame;Last Frame;Note\r\n0;99;a, b\r\n"
        ";;\r\n100;1.199\r\n1.210;2.000\r\n",
        'LAST_FRAME\tFIRST_FRAME\n2000.0\t1210.0\n99\t0\n"1,199"\t 100 \n',
    ],
)
def test_labels_as_spreadsheets_save_them(tmp_path, text, encoding):
    (tmp_path / "shots.csv").write_bytes(text.encode(encoding))
    assert read_boundaries(tmp_path / "shots.csv") == [range(100, 101), range(1200, 1211)]


@pytest.mark.parametrize(
    ("rows", "cause"),
    [
        ("0,12.5", "line 2: '12.5' is not a frame number"),
        ("0,10\n10,20", "frame 10 is in two rows"),
        ("9,3", "line 2: the end is before the start"),
        ("", "no rows"),
    ],
)
def test_unclear_labels_get_a_message_that_names_the_cause(tmp_path, rows, cause):
    (tmp_path / "shots.csv").write_text(f"first_frame,last_frame\n{rows}\n")
    with pytest.raises(InputError, match=cause):
        read_boundaries(tmp_path / "shots.csv")
