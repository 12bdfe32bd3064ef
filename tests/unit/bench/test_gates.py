import json
from dataclasses import replace

import pytest

from sdr_os.evaluation.table import FRESH
from sdr_os.plugins.registry import installed
from sdr_os_bench.gates import GATES, verify_receipt

GPU = {"device.kind": "tpu", "device.peak_memory": 1 << 30}


def failed(path, **options):
    return {gate for gate, faults in verify_receipt(path, **options).items() if faults}


@pytest.fixture
def passing_receipt(balance_run, doctor):
    """The tiny run's receipt, as it would be had its figures met their limits."""
    path = balance_run / "receipt.json"
    receipt = json.loads(path.read_text())
    checks = [check | {"value": check["limit"]} for check in receipt["checks"]]
    checks += [check | {"condition": check["condition"] + FRESH} for check in checks]
    when = {"steps_to_pass": receipt["steps"], "seconds_to_pass": receipt["seconds"]}
    return doctor(path, {"passed": True, "checks": checks, **when})


@pytest.fixture
def accelerator(monkeypatch):
    backends = installed().backends
    monkeypatch.setitem(backends, "big", replace(backends["cpu"], name="big", kind="tpu"))


BENCHMARK_FAULTS = [
    ({"format_version": ...}, {"schema"}),
    ({"format_version": 2}, {"schema"}),
    ({"timestamp": "yesterday"}, {"schema"}),
    ({"compute_path": "mock"}, {"compute_path"}),
    ({"config.backend": "big"}, {"device"}),
    ({"config.backend": "absent"}, {"device"}),
    (GPU, {"device"}),
    (GPU | {"config.backend": "big", "device.peak_memory": 0}, {"gpu"}),
    (GPU | {"config.backend": "big", "compute_path": "mock"}, {"compute_path", "gpu"}),
    ({"correctness.passed": False}, {"correctness", "consistent"}),
    ({"correctness.parts.reward.relative_error": 0.5}, {"correctness", "consistent"}),
    ({"correctness.max_abs_error": 5.0}, {"consistent"}),
    ({"performance.std_dev_ms": float("nan")}, {"schema", "finite", "consistent"}),
    ({"performance.mean_time_ms": 50.0}, {"consistent"}),
    ({"performance.samples_ms.0": 50.0}, {"consistent"}),
    ({"performance.throughput_gflops": 9000.0}, {"consistent"}),
    ({"performance.steps_per_second": 9.0}, {"consistent"}),
    ({"roofline.efficiency_pct": 99.0}, {"consistent"}),
    ({"config.batch_size": 4096}, {"consistent"}),
    ({"sha256": "0" * 64}, set()),
    ({"versions": {}}, {"versions"}),
    ({"versions.llvmlite": ...}, {"versions"}),
]


@pytest.mark.parametrize(("changes", "gates"), BENCHMARK_FAULTS)
def test_a_doctored_benchmark(benchmark_file, doctor, accelerator, changes, gates):
    assert failed(doctor(benchmark_file(), changes)) == gates | {"hashes"}


RUN_FAULTS = [
    ({}, set()),
    ({"diverged": "1"}, {"schema"}),
    ({"compute_path": "mock"}, {"compute_path"}),
    ({"backend": "big"}, {"device", "consistent"}),
    (GPU | {"backend": "big", "device.peak_memory": None}, {"gpu", "consistent"}),
    (GPU | {"backend": "tpu"}, {"device", "consistent"}),
    ({"robot": "go2"}, {"consistent"}),
    ({"threads": -1}, {"consistent"}),
    ({"seconds_to_pass": 1e-6}, {"consistent"}),
    ({"seconds_to_pass": 1e-6, "steps_to_pass": 1}, {"consistent"}),
    ({"files.other": "00"}, {"hashes"}),
    ({"versions.sdr-os-jit": ...}, {"versions"}),
    ({"passed": False}, {"correctness", "consistent"}),
    ({"checks.0.value": 1e9, "checks.0.at_least": False}, {"correctness", "consistent"}),
    ({"checks": []}, {"correctness"}),
    ({"seconds": float("inf")}, {"schema", "finite"}),
    ({"steps_per_second": 1e9}, {"consistent"}),
    ({"learning_seconds": 0}, {"consistent"}),
    ({"seconds": 1e-9}, {"consistent"}),
    ({"steps_to_pass": 10**9}, {"consistent"}),
    ({"steps_to_pass": None}, {"consistent"}),
    ({"weights_sha256": "0" * 64}, {"hashes"}),
    ({"files": {}}, {"hashes"}),
    ({"versions.numpy": ""}, {"versions"}),
]


@pytest.mark.parametrize(("changes", "gates"), RUN_FAULTS)
def test_a_doctored_run(passing_receipt, doctor, accelerator, changes, gates):
    assert failed(doctor(passing_receipt, changes)) == gates


@pytest.mark.parametrize("faults", [BENCHMARK_FAULTS, RUN_FAULTS])
def test_every_gate_is_tried(faults):
    assert set().union({"hashes"}, *(gates for _, gates in faults)) == set(GATES)


def test_a_pass_needs_its_confirmation(passing_receipt, doctor):
    first = json.loads(passing_receipt.read_text())["checks"][:1]
    assert failed(doctor(passing_receipt, {"checks": first})) == {"correctness"}


def test_a_pass_cannot_come_before_its_row_in_the_log(passing_receipt, doctor):
    rows = [{"format_version": 1, "steps": 128 * n, "seconds": 10.0 * n} for n in (1, 2, 3)]
    log = "".join(json.dumps(row) + "\n" for row in rows)
    passing_receipt.with_name("metrics.jsonl").write_text(log)
    early = {"seconds": 30.0, "steps_to_pass": 256, "seconds_to_pass": 12.0}
    assert failed(doctor(passing_receipt, early)) == {"consistent"}
    assert not failed(doctor(passing_receipt, {"seconds_to_pass": 19.9}))


def test_a_true_receipt_of_a_failed_run_fails_only_correctness(balance_run):
    assert failed(balance_run) == {"correctness"}


@pytest.mark.parametrize("name", ["policy.onnx", "policy.safetensors"])
def test_a_policy_must_be_the_one_that_was_tested(passing_receipt, name):
    passing_receipt.with_name(name).write_bytes(b"another")
    assert verify_receipt(passing_receipt)["hashes"] == [f"{name} is not the file that was tested"]
    passing_receipt.with_name(name).unlink()
    assert failed(passing_receipt) == {"hashes"}


def test_requiring_a_gpu(benchmark_file, passing_receipt, doctor, accelerator):
    assert failed(passing_receipt, require_gpu=True) == {"gpu"}
    passing_receipt.with_name("config.toml").unlink()
    assert not failed(doctor(passing_receipt, GPU | {"backend": "big"}), require_gpu=True)
    case = doctor(benchmark_file(), GPU | {"config.backend": "big"}, reseal=True)
    assert not failed(case, require_gpu=True)
    doctor(case, {"on_device": False}, reseal=True)
    assert (failed(case), failed(case, require_gpu=True)) == (set(), {"gpu"})


def test_the_command_names_each_gate(cli, benchmark_file, doctor):
    path = doctor(benchmark_file(), {"compute_path": "mock", "versions": {}})
    gates = ["compute_path", "gpu", "hashes", "versions"]
    ran = cli("bench", "verify-receipt", path, "--require-gpu")
    assert ran.status == 1
    assert [gate for gate in GATES if f"FAILED {gate}:" in ran.out] == gates
    as_json = cli("bench", "verify-receipt", path, "--require-gpu", "--json")
    assert json.loads(as_json.out)["failed"] == gates


@pytest.mark.parametrize("junk", [None, "text", [], {}, -1, ...])
def test_no_field_of_any_type_breaks_the_gates(benchmark_file, doctor, junk):
    for name in json.loads(benchmark_file().read_text()).keys() - {"sha256"}:
        gates = failed(doctor(benchmark_file(), {name: junk}, reseal=True))
        assert gates - {"hashes"} or (name, junk) == ("kernel_name", "text"), name


def test_the_hash_survives_a_tool_that_rewrites_numbers(benchmark_file, doctor, measured):
    steps = int(measured.performance.work.steps)
    assert not failed(doctor(benchmark_file(), {"performance.work.steps": steps}))


def test_a_frameworks_other_builds_need_no_version(benchmark_file, monkeypatch):
    learners = installed().learners
    builds = replace(learners["jit"], distributions=("llvmlite", "llvmlite-for-another-device"))
    monkeypatch.setitem(learners, "jit", builds)
    assert not failed(benchmark_file())
