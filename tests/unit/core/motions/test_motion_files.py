"""A clip's file as people save it, and the ways in which it can be wrong."""

from pathlib import Path

import numpy as np
import pytest
from scipy.spatial.transform import Rotation

from sdr_os.api import InputError
from sdr_os.motions import files
from sdr_os.robots.storage import read_builtin
from sdr_os.tasks import read_motion

ROOT = Path(__file__).parents[4]
WAVE, DANCES = ROOT / "tests/fixtures/motions/wave.csv", ROOT.parent / "shared" / "motions"
G1, TEXT, TABLE = read_builtin("g1-29"), WAVE.read_text(), np.loadtxt(WAVE, delimiter=",")
NAMES = ["x", "y", "z", "qx", "qy", "qz", "qw", *G1.joint_names]
HEADER = ",".join(NAMES) + "\n"
QUOTED = "".join('"' + line.replace(",", '";"') + '"\n' for line in TEXT.split())
TURNED = np.c_[TABLE[:, :3], np.tile([0, 0, 0.6, 0.8], (len(TABLE), 1)), TABLE[:, 7:]]
OTHER_ORDER = [0, 1, 2, 6, 3, 4, 5, *range(7, 36)]


def read(content, fps=30):
    if isinstance(content, np.ndarray):
        np.savetxt("clip.csv", content, delimiter=",")
    else:
        Path("clip.csv").write_bytes(content.encode() if isinstance(content, str) else content)
    return read_motion("clip.csv", G1, fps)


def refusal(content, fps=30):
    with pytest.raises(InputError) as raised:
        read(content, fps)
    return str(raised.value)


def with_cell(line, column, text):
    rows = [each.split(",") for each in TEXT.split()]
    rows[line - 1][column - 1] = text
    return "\n".join(map(",".join, rows))


def turned(table, degrees):
    """And moved far from the origin."""
    turn, table = Rotation.from_euler("z", degrees, degrees=True), table.copy()
    table[:, :3] = turn.apply(table[:, :3]) + np.array([40, -300, 0])
    table[:, 3:7] = (turn * Rotation.from_quat(table[:, 3:7])).as_quat()
    return table


def test_a_clip_has_its_quaternion_as_wxyz_of_length_one():
    motion = read(TABLE * np.r_[np.ones(3), np.full(4, 1.02), np.ones(29)], fps=60)
    assert (motion.name, motion.fps, motion.seconds) == ("clip", 60, 1.0)
    assert motion.base_quat == pytest.approx(TABLE[:, [6, 3, 4, 5]], abs=1e-4)
    assert np.linalg.norm(motion.base_quat, axis=1) == pytest.approx(1, abs=1e-12)
    assert (np.c_[motion.base_pos, motion.joint_pos] == np.delete(TABLE, range(3, 7), 1)).all()


SAVED = {
    "header": HEADER + TEXT,
    "titles": f"A wave\nfps,30\n\n# {HEADER}{TEXT}",
    "numbered header": ",".join(map(str, range(36))) + "\n" + TEXT,
    "semicolons": TEXT.replace(",", ";"),
    "decimal commas": "sep=;\n" + (HEADER + TEXT).replace(",", ";").replace(".", ","),
    "tabs": TEXT.replace(",", "\t"),
    "spaces": TEXT.replace(",", "  "),
    "mark": TEXT.encode("utf-8-sig"),
    "UTF-16": (HEADER + TEXT).replace(",", "\t").replace("\n", "\r\n").encode("utf-16"),
    "Latin-1 title": f"Tanz f\xfcr G1\n{TEXT}".encode("latin-1"),
    "CR": TEXT.replace("\n", "\r"),
    "quotes": QUOTED,
    "quoted decimal commas": QUOTED.replace(".", ",").replace(";", ","),
    "trailing separators": TEXT.replace("\n", ",,\n"),
    "blank lines": "\n" + TEXT.replace("\n", "\n \n") + ",,,\n",
}


@pytest.mark.parametrize("form", SAVED)
def test_a_file_as_people_save_it_gives_the_clean_one_s_result(form):
    np.testing.assert_equal(vars(read(SAVED[form])), vars(read(TEXT)))


WRONG = {
    "a column short": (TABLE[:, :-1], "line 1: 35 columns, where 36 belong"),
    "times": (np.c_[np.arange(len(TABLE)), TABLE], "count frames or time"),
    "one long line": (with_cell(9, 36, "0,0"), "line 9: 37 columns"),
    "cut off": (TEXT[:-40], "line 61: 23 columns"),
    "commas twice": (
        TEXT.replace(",0,", ",0.0,").replace(",0,", ",0.0,").replace(".", ","),
        "decimal",
    ),
    "shuffled": (",".join(np.take(NAMES, OTHER_ORDER)) + "\n" + TEXT, "column 4 is headed 'qw'"),
    "degrees": (np.c_[TABLE[:, :7], np.degrees(TABLE[:, 7:])], "seem to be in degrees"),
    "one wild angle": (with_cell(12, 11, "999"), "line 12: left_knee_joint is 999"),
    "millimetres": (np.c_[1000 * TABLE[:, :3], TABLE[:, 3:]], "in millimetres"),
    "centimetres": (np.c_[100 * TABLE[:, :3], TABLE[:, 3:]], "in centimetres"),
    "empty cell": (HEADER + with_cell(5, 11, ""), "line 6: there is a gap. Column 11 (left_knee"),
    "empty last cell": (with_cell(5, 36, ""), "line 5: there is a gap. Column 36"),
    "NaN": ("\n\n" + with_cell(7, 3, "NaN"), "line 9: there is a gap. Column 3"),
    "spreadsheet's error": (with_cell(1, 1, "#N/A"), "line 1: there is a gap"),
    "zeros": (TABLE * (np.arange(61) != 20)[:, None], "line 21: columns 4 to 7 have the length 0"),
    "missing frames": (np.delete(TABLE, range(10, 32), axis=0), "line 11: there is a gap"),
    "two takes": (np.r_[TABLE, TABLE + np.eye(36)[0]], "line 62: there is a gap"),
    "a sudden turn": (np.r_[TABLE[:30], TURNED[30:]], "line 31: there is a gap"),
    "one frame": (TABLE[:1], "only one row"),
    "empty": ("", "no rows"),
    "binary": (b"PK\3\4" + bytes(range(256)), "not a text file"),
}


@pytest.mark.parametrize("fault", WRONG)
def test_a_fault_is_named(fault):
    content, words = WRONG[fault]
    assert words in refusal(content)


@pytest.mark.parametrize("degrees", [0, 90, 180, -120])
def test_the_quaternion_s_order_shows_whichever_way_the_clip_faces(degrees):
    table = turned(TABLE, degrees)
    assert read(table).seconds == 2
    assert "order w, x, y, z" in refusal(table[:, OTHER_ORDER])


@pytest.mark.parametrize("degrees", [0, 90, 180, -120])
def test_a_clip_may_lie_down_and_have_glitches(degrees):
    table = np.tile(TABLE[0], (120, 1))
    down = np.sin(np.linspace(0, np.pi, len(table))).clip(0, 0.7) / 0.7
    table[:, 2] -= 0.68 * down
    table[:, 3:7] = Rotation.from_rotvec(np.outer(down, [0, -np.pi / 2, 0])).as_quat()
    table[30, 7:] += 0.75
    table[70:, 22:29] += 0.75
    assert len(read(turned(table, degrees), fps=60).joint_pos) == len(table)


def test_a_long_clip_is_refused_where_it_passes_the_limit():
    rows = TEXT.split()[0] + "\n"
    assert read(rows * 601, fps=5).seconds == files.LONGEST
    assert "line 602: at 5 frames a second" in refusal(rows * 602, fps=5)
    with Path("huge.csv").open("wb") as file:
        file.truncate(1 << 30)
    with pytest.raises(InputError, match=r"1,024 MiB. A clip is at most 120 s"):
        read_motion("huge.csv", G1)
    assert "cannot have 0 frames a second" in refusal(TEXT, fps=0)


@pytest.mark.skipif(not DANCES.is_dir(), reason="the recorded dances are not beside this checkout")
def test_recorded_dances_are_accepted_and_a_missing_second_is_not():
    seconds = [round(read_motion(path, G1, 60).seconds) for path in sorted(DANCES.glob("*.csv"))]
    assert seconds == [42, 7, 38, 11]
    lines = (DANCES / "J_ShortDance16_JazzWalk.csv").read_text().splitlines(keepends=True)
    assert "line 201: there is a gap" in refusal("".join(lines[:200] + lines[260:]), fps=60)
