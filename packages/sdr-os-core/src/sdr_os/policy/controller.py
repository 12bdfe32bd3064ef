"""Running an exported policy with onnxruntime, as a robot would."""

import json
import os
from collections.abc import Mapping
from pathlib import Path
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from sdr_os.files import check_version, reading
from sdr_os.policy.export import FORMAT_VERSION, IMU_INPUTS, imu_axes


def _runtime() -> Any:
    """onnxruntime, which reports its use to its maker unless told otherwise before it loads."""
    os.environ.setdefault("ORT_DISABLE_TELEMETRY", "1")
    import onnxruntime

    return onnxruntime


class OnnxController:
    """Implements `sdr_os.api.Controller`. An input that is not given is taken to be at rest.

    Simulations give gyro and gravity in the base's frame, so this also stands in for the IMU's
    mounting: the file gets them as the real sensor would report them.
    """

    def __init__(self, model: bytes) -> None:
        onnxruntime = _runtime()
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = options.inter_op_num_threads = 1
        self._session = onnxruntime.InferenceSession(model, options, ["CPUExecutionProvider"])
        self.metadata: Mapping[str, Any] = json.loads(
            self._session.get_modelmeta().custom_metadata_map["sdr_os"]
        )
        self._to_imu = imu_axes(self.metadata.get("imu_quat", (1.0, 0.0, 0.0, 0.0))).T

    @classmethod
    def read(cls, path: Path) -> Self:
        errors = _runtime().capi.onnxruntime_pybind11_state
        damage = (errors.InvalidProtobuf, errors.InvalidGraph, errors.InvalidArgument, errors.Fail)
        with reading(path, *damage):
            controller = cls(path.read_bytes())
        check_version(path, controller.metadata, FORMAT_VERSION)
        return controller

    def start(self, batch: int) -> NDArray[np.float32]:
        return np.zeros((batch, self._session.get_inputs()[-1].shape[1]), dtype=np.float32)

    def __call__(
        self, readings: Mapping[str, NDArray[Any]], state: NDArray[np.float32]
    ) -> tuple[NDArray[np.float32], NDArray[np.float32]]:
        feed = {"state": state}
        for name, rest in self.metadata["inputs_at_rest"].items():
            value = readings[name] if name in readings else np.tile(rest, (len(state), 1))
            if name in IMU_INPUTS and name in readings:
                value = value @ self._to_imu
            feed[name] = np.ascontiguousarray(value, dtype=np.float32)
        targets, next_state = self._session.run(["joint_targets", "next_state"], feed)
        return targets, next_state
