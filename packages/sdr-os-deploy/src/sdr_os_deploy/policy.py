"""An exported policy, opened and checked on this computer's onnxruntime."""

import json
import os
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from sdr_os_deploy.errors import RefusedError

FORMAT_VERSION = 1
LARGEST_FILE = 256 * 2**20
EXAMPLE_TOLERANCE = 1e-3
EXPORT_AGAIN = "Export it again, with: sdr-os export RUN --out policy.onnx"
OUTPUTS = ("joint_targets", "next_state")


class OnnxPolicy:
    def __init__(self, path: Path) -> None:
        self.path = path / "policy.onnx" if path.is_dir() else path
        self._session = _open(self.path)
        self._widths = {each.name: each.shape[-1] for each in self._session.get_inputs()}
        stored = self._session.get_modelmeta().custom_metadata_map
        if "sdr_os" not in stored:
            raise RefusedError(f"{self.path} was not exported by SDR_OS.", EXPORT_AGAIN)
        try:
            self.metadata: Mapping[str, Any] = json.loads(stored["sdr_os"])
            self._check_metadata()
            self._check_example()
        except RefusedError:
            raise
        except Exception as error:
            detail = f"it lacks {error}" if isinstance(error, KeyError) else error
            cause = f"the metadata of {self.path} is damaged: {detail}."
            raise RefusedError(cause, EXPORT_AGAIN) from None

    def start(self, batch: int) -> NDArray[np.float32]:
        return np.zeros((batch, self._widths["state"]), np.float32)

    def __call__(
        self, readings: Mapping[str, NDArray[Any]], state: NDArray[np.float32]
    ) -> tuple[NDArray[np.float32], NDArray[np.float32]]:
        targets, next_state = self._session.run(OUTPUTS, {**readings, "state": state})
        return targets, next_state

    def _check_metadata(self) -> None:
        about = self.metadata
        if about["format_version"] > FORMAT_VERSION:
            raise RefusedError(
                f"{self.path} was written by a later release.",
                "Upgrade with: pip install --upgrade sdr-os-deploy",
            )
        count = len(about["joints"])
        limits = np.array(about["position_limits"], float)
        start = about.get("start_joint_pos", about["default_joint_pos"])
        at_rest = {name: len(rest) for name, rest in about["inputs_at_rest"].items()}

        def per_joint(values: Any, above: float = -np.inf) -> bool:
            array = np.array(values, float)
            return array.shape == (count,) and bool(((array > above) & (array < np.inf)).all())

        valid = {
            "task": isinstance(about["task"], str),
            "robot": isinstance(about["robot"], str),
            "joints": len(set(about["joints"])) == count > 0,
            "default_joint_pos": per_joint(about["default_joint_pos"]),
            "start_joint_pos": per_joint(start),
            **{key: per_joint(about[key], 0.0) for key in ("kp", "effort_limit", "velocity_limit")},
            "kd": per_joint(about["kd"]) and min(about["kd"]) >= 0,
            "position_limits": limits.shape == (count, 2) and (limits[:, 0] <= limits[:, 1]).all(),
            "held_joints": np.isfinite(list(about["held_joints"].values())).all(),
            "control_dt": 0 < about["control_dt"] <= 1,
            "inputs_at_rest": {**at_rest, "state": self._widths["state"]} == self._widths,
            "input_ranges": all(
                len(x) == at_rest[name] for name, x in about["input_ranges"].items()
            ),
        }
        if wrong := [key for key, passed in valid.items() if not passed]:
            raise ValueError(f"`{wrong[0]}` is not valid")

    def _check_example(self) -> None:
        example = self.metadata["example"]
        inputs = {name: np.array(value, np.float32) for name, value in example["inputs"].items()}
        state = inputs.pop("state")
        for name, found in zip(OUTPUTS, self(inputs, state), strict=True):
            error = np.abs(found - example["outputs"][name]).max()
            if not error <= EXAMPLE_TOLERANCE:
                raise RefusedError(
                    f"{self.path} does not give its own `example` here: {name} is off by "
                    f"{error:.2g}.",
                    "The file was changed, or this onnxruntime is at fault. Export it again, or "
                    "install another version of onnxruntime.",
                )


def _open(path: Path) -> Any:
    # It reports its use to its maker unless told otherwise before it loads.
    os.environ.setdefault("ORT_DISABLE_TELEMETRY", "1")
    import onnxruntime

    try:
        with path.open("rb") as file:
            model = file.read(LARGEST_FILE + 1)
    except OSError as error:
        raise RefusedError(f"cannot read {path}: {error.strerror}.") from None
    if len(model) > LARGEST_FILE:
        raise RefusedError(f"{path} is over {LARGEST_FILE // 2**20} MiB, so it is no policy.")
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = options.inter_op_num_threads = 1
    try:
        return onnxruntime.InferenceSession(model, options, ["CPUExecutionProvider"])
    except Exception:  # onnxruntime's errors have no narrower base
        raise RefusedError(f"{path} is damaged, or is not an ONNX file.", EXPORT_AGAIN) from None
