import io
import stat
import zipfile
from pathlib import Path

import pytest

pytest.importorskip("sdr_os_gateway", reason="sdr-os-gateway is not installed")

from sdr_os.robots.storage import BUILTIN
from sdr_os_gateway.uploads.inspection import inspect
from sdr_os_gateway.uploads.store import UploadOrder, Workspace

GO2 = (BUILTIN / "go2" / "robot.xml").read_text()
TETRAHEDRON = "v 0 0 0\nv .1 0 0\nv 0 .1 0\nv 0 0 .1\nf 1 3 2\nf 1 2 4\nf 1 4 3\nf 2 3 4\n"


def urdf(mesh):
    inertia = '<inertia ixx=".01" iyy=".01" izz=".01" ixy="0" ixz="0" iyz="0"/>'
    return f"""<robot name="arm"><link name="a"/><link name="b">
    <inertial><mass value="1"/>{inertia}</inertial>
    <collision><geometry><mesh filename="{mesh}"/></geometry></collision></link>
    <joint name="j" type="revolute"><parent link="a"/><child link="b"/>
    <limit lower="-1" upper="1" effort="5" velocity="5"/></joint></robot>"""


def mjcf(inner):
    return f"<mujoco>{inner}<worldbody/></mujoco>"


def zipped(files, method=zipfile.ZIP_DEFLATED):
    content = io.BytesIO()
    with zipfile.ZipFile(content, "w", method) as archive:
        for name, text in files.items():
            archive.writestr(name, text)
    return content.getvalue()


def link(name):
    member = zipfile.ZipInfo(name)
    member.external_attr = (stat.S_IFLNK | 0o777) << 16
    return member


@pytest.fixture
def opened(tmp_path):
    """What the checking process makes of an upload: a problem's words, or else its report."""
    (tmp_path / "secret.obj").write_text(TETRAHEDRON)
    (tmp_path / "secret.xml").write_text("<mujoco/>")

    def open_upload(content, filename="robot.zip", **order):
        workspace = Workspace(tmp_path / f"work{len(list(tmp_path.iterdir()))}")
        workspace.path.mkdir()
        workspace.upload.write_bytes(content if isinstance(content, bytes) else zipped(content))
        inspect(workspace, UploadOrder(filename=filename, **order))
        if workspace.problem.exists():
            assert not workspace.robot.exists()
            return workspace.problem.read_text()
        return (workspace.robot / "check.json").read_text()

    return open_upload


def upload(gateway, content, filename):
    return gateway.post("/api/uploads", params={"filename": filename}, content=content)


@pytest.mark.slow
def test_a_robot_is_checked_shown_offered_for_training_and_deleted(
    gateway, trainer, eventually, tmp_path
):
    robot = upload(gateway, (GO2 + " " * 20_000).encode(), "my dog.xml").json()
    assert (robot["stands"], len(robot["joints"]), len(robot["feet"])) == (True, 12, 4)
    assert gateway.get("/api/uploads").json()["robots"] == [robot]
    assert gateway.get("/api/robots").json()[-1]["name"] == robot["name"]
    stance = gateway.get(f"/api/uploads/{robot['name']}/stance").json()
    assert 0.25 < stance["poses"][7 * stance["base"] + 2] < 0.4
    assert gateway.get("/api/runs").json() == []

    trainer('echo "$*" > partial; mv partial told')
    assert gateway.post("/api/runs", json={"task": "walk", "robot": robot["name"]}).is_success
    eventually((tmp_path / "told").exists)
    store = tmp_path / "runs" / ".robots"
    assert f"--robot={store / robot['name'] / 'robot.toml'} " in (tmp_path / "told").read_text()
    assert gateway.delete(f"/api/uploads/{robot['name']}").status_code == 204
    assert list(store.iterdir()) == []
    assert gateway.get("/api/uploads/%2e%2e/stance").status_code == 404


@pytest.mark.parametrize("mesh", ["package://arm/meshes/b.obj", "../meshes/b.obj"])
def test_an_archive_brings_its_meshes(opened, mesh):
    files = {"arm/urdf/a.urdf": urdf(mesh), "arm/meshes/b.obj": TETRAHEDRON, "arm/package.xml": "<"}
    assert "converted to STL" in opened(files)


def test_a_lone_model_may_lack_the_meshes_that_lay_beside_its_folder(opened):
    lone = urdf("../meshes/b.obj").encode()
    assert "touch nothing" in opened(lone, "a.urdf", skip_missing_meshes=True)


def test_missing_meshes_and_several_models_are_named_in_the_forms_words(opened, tmp_path):
    files = {"a.urdf": urdf("b.obj"), "other/c.urdf": urdf("b.obj")}
    assert "several models: 'a.urdf', 'other/c.urdf'" in opened(files)
    problem = opened(files, model="c.urdf")
    assert "other/c.urdf names collision meshes that cannot be found" in problem
    assert ("--" in problem, str(tmp_path) in problem) == (False, False)
    assert "touch nothing" in opened(files, model="c.urdf", skip_missing_meshes=True)


@pytest.mark.parametrize(
    "files",
    [
        {"a.urdf": urdf("{outside}/secret.obj")},
        {"a.urdf": urdf("file://{outside}/secret.obj")},
        {"a.urdf": urdf("../" * 6 + "secret.obj")},
        {"a.urdf": urdf("%2e%2e/" * 6 + "secret.obj")},
        {"a.urdf": urdf("package://{name}/secret.obj")},
        {"a.xml": mjcf('<compiler meshdir="{outside}"/><asset><mesh file="secret.obj"/></asset>')},
        {"a.xml": mjcf('<include file="{outside}/secret.xml"/>')},
        {
            "a.xml": mjcf('<include file="b.xml"/>'),
            "b.xml": mjcf(f'<include file="{"../" * 6}secret.xml"/>'),
        },
    ],
)
def test_a_model_cannot_name_a_file_outside_the_upload(opened, tmp_path, files):
    places = {"outside": tmp_path, "name": tmp_path.name}
    assert "outside the upload" in opened({k: x.format(**places) for k, x in files.items()})


@pytest.mark.parametrize(
    ("content", "words"),
    [
        (zipped({"../a.urdf": GO2}), "leads out"),
        (zipped({"..\\a.urdf": GO2}), "leads out"),
        (zipped({"C:/a.urdf": GO2}), "leads out"),
        (zipped({"a.xml": GO2, link("b.obj"): "../secret.obj"}), "is a link"),
        (zipped({"a.xml": GO2}, zipfile.ZIP_BZIP2), "unusual way"),
        (zipped({"a.urdf": urdf("${name}.obj")}), "uses xacro"),
        (zipped({"a.xacro": "<robot/>", "robot.toml": ""}), "no robot model"),
        (zipped({"a.xml": " " * 100_001}), "unpacks to more than"),
        (zipped(dict.fromkeys("abcd", "")), "more than 3 files"),
        (zipped({"a.xml": GO2})[:-30], "cannot be unpacked"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_an_archive_that_is_more_than_plain_data_is_refused(opened, monkeypatch, content, words):
    monkeypatch.setattr("sdr_os_gateway.uploads.unpacking.MOST_UNPACKED_BYTES", 100_000)
    monkeypatch.setattr("sdr_os_gateway.uploads.unpacking.MOST_FILES", 3)
    assert words in opened(content)


def test_a_refused_upload_leaves_nothing(gateway, trainer, monkeypatch):
    trainer()
    Path("runs", ".robots", ".upload-of-a-killed-gateway").mkdir(parents=True)
    monkeypatch.setattr("sdr_os_gateway.wire.MOST_UPLOAD_BYTES", 100)
    monkeypatch.setattr("sdr_os_gateway.uploads.routes.monotonic", iter((0, 1e9)).__next__)
    for content, filename, words in (
        (b"", "a.urdf.xacro", "is a program"),
        (b"", "task.py", "not a robot's file"),
        (b"x" * 101, "a.zip", "over 100 bytes"),
        (iter([b"x" * 101]), "a.zip", "over 100 bytes"),
        (b"", "hangs.urdf", "took more than 120 s"),
    ):
        assert words in upload(gateway, content, filename).json()["cause"]
    assert list(Path("runs", ".robots").iterdir()) == []
    monkeypatch.setattr("sdr_os_gateway.uploads.store.MOST_ROBOTS", 0)
    assert upload(gateway, b"", "a.urdf").status_code == 409
