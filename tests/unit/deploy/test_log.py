"""`--log` records what happened, and no trouble with it reaches the robot."""

import io
import json
import os
import resource
from pathlib import Path

import numpy as np
import pytest

from sdr_os_deploy.errors import RefusedError
from sdr_os_deploy.log import recorder

mcap = pytest.importorskip("mcap.reader", reason="the extra deploy is not installed")

LOG = Path("walk.mcap")
WALK = Path(__file__).parents[2] / "fixtures" / "policies" / "go2-walk.onnx"


def messages(path, topic):
    from sdr_os_deploy.log.reader import read_log

    return [message for name, _, message in read_log(path)[1] if name == topic]


def assert_described(value, schema):
    if isinstance(value, dict):
        for key, each in value.items():
            assert_described(each, schema["properties"][key])
    else:
        assert schema["type"] == {str: "string", list: "array"}.get(type(value), "number")


@pytest.fixture
def recorded(bench):
    robot = bench()
    with recorder.recording(robot.runtime, LOG):
        robot.driver.changes = {"battery": 0.5, "temperatures": np.full(13, 30.0)}
        robot.start().runtime.drive("test", {"command": (0.5, 0, 0)})
        robot.wait(0.3)
        robot.driver.changes = {"gyro": np.array([np.nan, 1, 2])}
        robot.wait(0.1)
    return robot


def test_it_holds_every_command_and_why_it_ended(recorded):
    names = [motor.name for motor in recorded.driver.motors]
    logged = [[each["targets"][name] for name in names] for each in messages(LOG, "/command")]
    np.testing.assert_allclose(logged, [each.targets for each in recorded.driver.sent], atol=1e-6)
    statuses = messages(LOG, "/status")
    assert {"command": [0.5, 0, 0]} in [each["commands"] for each in statuses]
    assert (statuses[-1]["state"], statuses[-1]["guard"]) == ("damping", "non_finite")
    assert messages(LOG, "/reading")[-1]["gyro"] == {"y": 1, "z": 2}


def test_it_is_indexed_json_that_its_schemas_describe(recorded):
    reader = mcap.make_reader(io.BytesIO(LOG.read_bytes()), validate_crcs=True)
    assert reader.get_summary().chunk_indexes
    for schema, channel, message in reader.iter_messages():
        assert (schema.encoding, channel.message_encoding) == ("jsonschema", "json")
        value = json.loads(message.data, parse_constant=pytest.fail)
        assert_described(value, json.loads(schema.data))


def test_a_log_that_is_cut_short_is_read_up_to_the_cut(recorded, caplog):
    whole, cut = messages(LOG, "/command"), Path("cut.mcap")
    cut.write_bytes(LOG.read_bytes()[: LOG.stat().st_size * 2 // 3])
    part = messages(cut, "/command")
    assert len(whole) // 4 < len(part) < len(whole)
    assert part == whole[: len(part)]
    assert "cut short" in caplog.text


@pytest.mark.parametrize("content", [b"", b"time,joint\n", b"\x89MCAP0\r\n\x01"])
def test_what_is_no_log_is_refused(content):
    LOG.write_bytes(content)
    with pytest.raises(RefusedError, match="no log of"):
        messages(LOG, "/command")


def test_a_full_disk_stops_the_log_and_not_the_robot(bench, caplog, capfd):
    robot, limits = bench(), resource.getrlimit(resource.RLIMIT_FSIZE)
    log = recorder.recording(robot.runtime, LOG)
    resource.setrlimit(resource.RLIMIT_FSIZE, (60_000, limits[1]))
    try:
        log.__enter__()
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)
    robot.start().wait(10)
    log.__exit__(None, None, None)
    assert robot.runtime.state == "policy"
    assert "the log has stopped" in caplog.text
    assert "cannot write the log" in capfd.readouterr().err
    assert messages(LOG, "/command")


def test_a_disk_that_stalls_holds_up_nothing(running, caplog, monkeypatch):
    monkeypatch.setattr(recorder, "LARGEST_BACKLOG", 10_000)
    unread, pipe = os.pipe()
    running.runtime.observers.append(recorder.Recorder(running.runtime, pipe).observe)
    running.wait(2)
    assert running.runtime.state == "policy"
    assert caplog.text.count("will have gaps") == 1
    os.close(unread)
    os.close(pipe)


def test_an_earlier_log_is_kept(refusal):
    LOG.write_text("yesterday")
    assert "exists" in refusal(WALK, "--log", LOG)
    assert LOG.read_text() == "yesterday"


def test_a_start_that_is_refused_leaves_no_log(refusal):
    def keep():
        raise RefusedError("it is taken.")

    refusal(WALK, "--log", LOG, take_control=keep)
    assert not LOG.exists()
