"""Every check of the project. `nox --list` describes them, and `.ci/run` calls the quicker ones.

Each session makes its own environment from `uv.lock`. With `--no-venv` nothing is installed, and
the session uses the environment that nox runs in. Arguments after `--` go to pytest.
"""

import shutil
import subprocess
import sys
import tomllib
from collections.abc import Sequence
from pathlib import Path

import nox

nox.options.default_venv_backend = "venv"
nox.options.reuse_venv = "yes"
nox.options.sessions = ["lint", "types", "test-cpu"]

CLIENT = Path("packages/sdr-os-gateway/client")
MLX = "mlx" if sys.platform == "darwin" else "mlx-cpu"
EXTRAS = {"cpu": "cpu", "cuda": "cuda", "rocm": "rocm", "mlx": MLX}
EVERYTHING = ["cpu", "cuda", "rocm", MLX, "ray", "tensorboard", "webrtc"]

OVERLAY_TESTS = {
    "cpu": ["tests/unit", "tests/integration"],
    "cuda": ["tests/unit/cuda", "tests/integration/test_gpu_backends.py", "-k", "not rocm"],
    "rocm": ["tests/unit/rocm", "tests/integration/test_gpu_backends.py", "-k", "not cuda"],
    "mlx": ["tests/unit/mlx"],
}

# Slow tests that have a session of their own. The session `slow` runs every other one.
OWN_SESSION = {
    "browser": ["tests/integration/gateway"],
    "deploy": ["tests/unit/deploy", "tests/integration/deploy"],
    "genesis": ["tests/unit/genesis", "tests/integration/test_genesis.py"],
    "installation": ["tests/integration/test_installation.py"],
    "ptx": ["tests/unit/cuda/test_ptx.py"],
    "skills": ["tests/integration/test_skills.py"],
    "walk": ["tests/integration/test_walking.py", "tests/integration/test_robot_loop.py"],
}
SLOW_TOO = ("-m", "")
OWN_NETWORK = ("sh", "tests/integration/gateway/own-network.sh")

# Between them, these use every library that the distributions declare, but for Genesis.
LIBRARY_TESTS = [
    *(f"tests/unit/{name}" for name in ("cuda", "mlx", "tensorboard", "torch")),
    *(f"tests/unit/core/{name}" for name in ("config", "policy", "robots")),
    *(f"tests/unit/gateway/{name}.py" for name in ("test_run_routes", "test_serve", "test_teleop")),
    "tests/integration/test_cli.py",
    "tests/integration/test_training.py",
    # tensorboardX imports torch wherever that is installed.
    *("-k", "not training_no_torch"),
]


def install(
    session: nox.Session, extras: Sequence[str] = (), groups: Sequence[str] = ("test",)
) -> None:
    if session.venv_backend != "none":
        selection = [f"--extra={name}" for name in extras] + [f"--group={name}" for name in groups]
        session.run_install(
            "python", "scripts/run.py", f"--venv={session.virtualenv.location}", *selection
        )


def pytest(session: nox.Session, *arguments: str) -> None:
    session.run("python", "-m", "pytest", "-q", *arguments, *session.posargs)


def in_own_network(session: nox.Session, *paths: str) -> None:
    tests = ("python", "-m", "pytest", "-q", *SLOW_TOO, *paths, *session.posargs)
    session.run(*OWN_NETWORK, *tests, external=True)


@nox.session
def lint(session: nox.Session) -> None:
    """ruff on all code, and the direction of core's imports."""
    install(session, groups=["lint"])
    session.run("ruff", "check")
    session.run("ruff", "format", "--check")
    session.run("lint-imports")


@nox.session
def types(session: nox.Session) -> None:
    """Strict mypy on all source."""
    install(session, ["cpu", "deploy", "tensorboard", "webrtc"], ["lint"])
    session.run("mypy")


@nox.session
def lock(session: nox.Session) -> None:
    """uv.lock is current, has the right hashes, and names no index."""
    install(session, groups=["nox"])
    session.run("python", "scripts/lock.py", "--check")


@nox.session
def guards(session: nox.Session) -> None:
    """The project's own rules: pinned actions, locked installs, and names that exist."""
    install(session)
    pytest(session, "tests/unit/project")


@nox.session(venv_backend="none")
def yaml(session: nox.Session) -> None:
    """The workflows, the shell scripts and each Compose profile. Needs what .ci/tools.txt lists."""
    session.run("actionlint")
    session.run("shellcheck", ".ci/run", *Path().glob("scripts/*.sh"), "containers/prepare.sh")
    choices = [(name, {"WITH_MLX": value}) for name in ("cuda", "rocm") for value in ("", "1")]
    choices += [("mlx", {"MLX_VARIANT": f"mlx_{name}"}) for name in ("cpu", "cuda12", "cuda13")]
    for profile, variables in choices:
        session.run("docker-compose", "--profile", profile, "config", "--quiet", env=variables)


@nox.session
def client(session: nox.Session) -> None:
    """The console's lint, types and unit tests. Needs Node.js."""
    install(session)
    with session.chdir(CLIENT):
        session.run("npm", "ci", external=True)
        session.run("npm", "run", "check", external=True)


def add_overlay(backend: str) -> None:
    extra = EXTRAS[backend]

    @nox.session(name=f"build-{backend}")
    def build(session: nox.Session) -> None:
        """Install one backend from the lock, and show what it finds."""
        install(session, [extra])
        session.run("sdr-os", "doctor")

    @nox.session(name=f"test-{backend}")
    def test(session: nox.Session) -> None:
        """One backend's tests, on its fake path where the device is absent."""
        install(session, [extra])
        pytest(session, *OVERLAY_TESTS[backend])

    @nox.session(name=f"smoke-{backend}")
    def smoke(session: nox.Session) -> None:
        """A simulation step, a warm-up and an inference. `-- --require-device` allows no fake."""
        install(session, [extra])
        pytest(session, "tests/smoke", f"--backend={backend}")


def add_device(backend: str) -> None:
    @nox.session(name=f"integration-{backend}")
    def integration(session: nox.Session) -> None:
        """The conformance kit and all of one backend's tests. Fails without the device."""
        install(session, [EXTRAS[backend]])
        session.run("sdr-os", "backends", "check", backend, env={"SDR_OS_FAKE_DEVICE": None})
        pytest(session, *SLOW_TOO, *OVERLAY_TESTS[backend])


def add_timings(backend: str) -> None:
    @nox.session(name=f"bench-{backend}")
    def bench(session: nox.Session) -> None:
        """Each benchmark case against its baseline, failing if surely slower; then more sizes."""
        install(session, [EXTRAS[backend]], ["bench"])
        session.run("python", "scripts/benchmark.py", backend)
        output = f"--benchmark-json=build/benchmarks/sizes-{backend}.json"
        pytest(session, "benchmarks", *SLOW_TOO, "-k", backend, output)

    @nox.session(name=f"gate-{backend}")
    def gate(session: nox.Session) -> None:
        """The working tree against the last release, or a revision after `--`. Fails on 5%."""
        revisions = session.posargs or earlier_releases()
        if not revisions:
            session.skip("there is no earlier release to compare with")
        install(session, [EXTRAS[backend]])
        options = [f"--baseline={revisions[0]}", f"--backend={backend}", "--threshold=0.05"]
        session.run("sdr-os", "bench", "compare", ".", "--git", *options)


def earlier_releases() -> list[str]:
    """Their tags, the newest first."""
    command = ["git", "tag", "--list", "sdr-os*-v*", "--merged=HEAD^", "--sort=-creatordate"]
    return subprocess.check_output(command, text=True).split()


for name in EXTRAS:
    add_overlay(name)
    add_timings(name)
    if name != "cpu":
        add_device(name)


@nox.session(name="bench-brief")
def bench_brief(session: nox.Session) -> None:
    """The smallest benchmarks still run and give right results. Nothing is timed."""
    install(session, ["cpu"], ["bench"])
    smallest = "cpu and 64 and not stock and not start_up"
    pytest(session, "benchmarks", "-k", smallest, "--benchmark-disable")


@nox.session(venv_backend="none")
def baselines(session: nox.Session) -> None:
    """Store the results that the bench sessions verified and found no slower."""
    for accepted in sorted(Path("build/benchmarks").glob("*/baselines")):
        session.log(f"taking {accepted}")
        shutil.copytree(accepted, "baselines", dirs_exist_ok=True)


@nox.session
def learners(session: nox.Session) -> None:
    """torch, MLX and rsl_rl against each other."""
    install(session, ["cpu", MLX])
    pytest(session, "tests/integration/test_learners_agree.py")


@nox.session
def tensorboard(session: nox.Session) -> None:
    """The TensorBoard plugin, whose tests skip without its extra."""
    install(session, ["cpu", "tensorboard"])
    pytest(session, "tests/unit/tensorboard")


@nox.session
def slow(session: nox.Session) -> None:
    """Slow tests that have no other session: plugins installed, torchrun, Ray and the like."""
    install(session, EVERYTHING, ["lint", "test"])
    elsewhere = [f"--ignore={path}" for paths in OWN_SESSION.values() for path in paths]
    pytest(session, "tests", "-m", "slow", *elsewhere)


@nox.session
def ptx(session: nox.Session) -> None:
    """NVIDIA's assembler accepts the kernels of every built-in robot and task. Needs no GPU."""
    install(session, ["cuda"], ["ptxas", "test"])
    pytest(session, *SLOW_TOO, *OWN_SESSION["ptx"])


@nox.session
def browser(session: nox.Session) -> None:
    """The console in headless Chromium, in a network of its own. Needs Linux and iproute2."""
    install(session, ["cpu", "webrtc"], ["browser"])
    in_own_network(session, *OWN_SESSION["browser"])


@nox.session
def deploy(session: nox.Session) -> None:
    """The robot's runtime over DDS, in a network of its own. Needs Linux and iproute2."""
    install(session, ["deploy"])
    in_own_network(session, *OWN_SESSION["deploy"])


@nox.session(name="deploy-oldest")
def deploy_oldest(session: nox.Session) -> None:
    """Long: the runtime alone on Python 3.10, with its oldest libraries. uv finds that Python."""
    install(session, ["deploy"])
    programs, uv = Path(session.create_tmp(), "venv", "bin").resolve(), ("python", "-m", "uv")
    session.run(*uv, "venv", "--no-project", "--clear", "--python=3.10", programs.parent)
    add = (*uv, "pip", "install", "--no-config", "--no-sources", f"--python={programs / 'python'}")
    session.run(*add, "--resolution=lowest-direct", "-e", "packages/sdr-os-deploy[console,dds,log]")
    session.run(*add, "onnx", "pytest")
    unit = ("-m", "pytest", "-q", "--confcutdir=tests/unit/deploy", "tests/unit/deploy")
    session.run(programs / "python", *unit, external=True)
    session.env["DEPLOY_PROGRAM"] = str(programs / "sdr-os-deploy")
    in_own_network(session, "tests/integration/deploy")


@nox.session(name="genesis-brief")
def genesis_brief(session: nox.Session) -> None:
    """The Genesis tests that take little more than compiling its kernels for a Go2."""
    install(session, ["cuda"])
    costly = "terrain or balance or walks_in or resuming or absent_device or rocm"
    pytest(session, *SLOW_TOO, *OWN_SESSION["genesis"], "-k", f"not ({costly})")


@nox.session
def genesis(session: nox.Session) -> None:
    """Long: Genesis against MuJoCo, and policies moved between the two."""
    install(session, ["cuda", "rocm"])
    pytest(session, *SLOW_TOO, *OWN_SESSION["genesis"])


@nox.session
def walk(session: nox.Session) -> None:
    """Long: every robot, task and learner is trained until it passes."""
    install(session, ["cpu", MLX])
    pytest(session, *SLOW_TOO, *OWN_SESSION["walk"])


@nox.session
def skills(session: nox.Session) -> None:
    """Long: every skill is trained until it passes, on several robots and with several seeds."""
    install(session, ["cpu"])
    pytest(session, *SLOW_TOO, *OWN_SESSION["skills"])


@nox.session
def aarch64(session: nox.Session) -> None:
    """Long: the compiled code for Arm, under qemu. Needs Debian, qemu-user, mmdebstrap and root."""
    install(session)
    session.run("scripts/on-aarch64.sh", *session.posargs, external=True)


@nox.session
def soak(session: nox.Session) -> None:
    """Long: a run is killed 50 times, and must end on the weights of an unbroken one."""
    install(session, ["cpu"])
    session.run("python", "scripts/soak_kills.py", "--kills=50")


@nox.session
def installation(session: nox.Session) -> None:
    """Long: every distribution is built, and installed from wheels and from a git URL."""
    install(session, ["cpu"], ["release", "test"])
    pytest(session, *SLOW_TOO, *OWN_SESSION["installation"])


@nox.session
def fuzz(session: nox.Session) -> None:
    """Long: our parsers under atheris, 20 s each. Arguments go to libFuzzer. Needs x86 Linux."""
    install(session, groups=["fuzz"])
    listing = session.run("python", "tests/fuzz/fuzz.py", silent=True)
    for target in str(listing).split():
        session.run("python", "tests/fuzz/fuzz.py", target, *session.posargs)


def install_members(session: nox.Session) -> None:
    """Every distribution, without what it depends on."""
    members = [f"--editable={folder}" for folder in sorted(Path("packages").iterdir())]
    options = ["--quiet", "--no-deps", "--no-build-isolation"]
    session.run_install("python", "-m", "uv", "pip", "install", *options, *members)


def declared_libraries() -> list[str]:
    """Without Genesis, whose own requirements would narrow ours."""
    lines: list[str] = []
    for file in sorted(Path("packages").glob("*/pyproject.toml")):
        project = tomllib.loads(file.read_text("utf-8"))["project"]
        extras = project.get("optional-dependencies", {})
        lines += project["dependencies"] + extras.get("cpu", []) + extras.get("webrtc", [])
    return [line for line in lines if not line.startswith(("sdr-os", "genesis-world"))]


def add_bound(name: str, resolution: str) -> None:
    @nox.session(name=name)
    def bound(session: nox.Session) -> None:
        """Long: tests with each library at this end of its declared range, not at the lock's."""
        if session.venv_backend == "none":
            session.error("it would change the versions in this environment")
        install(session)
        install_members(session)
        # The project's own settings for uv hold torch at the lock's version.
        options = ["--no-config", "--upgrade", f"--resolution={resolution}"]
        session.run_install("python", "-m", "uv", "pip", "install", *options, *declared_libraries())
        pytest(session, *LIBRARY_TESTS)


add_bound("oldest", "lowest-direct")
add_bound("newest", "highest")


def install_docs(session: nox.Session) -> None:
    install(session, groups=["docs"])
    if session.venv_backend != "none":
        # The references list every plugin, and listing one needs none of its frameworks.
        install_members(session)


@nox.session
def docs(session: nox.Session) -> None:
    """Build the manual strictly into site/. `-- serve` shows it as it is edited."""
    install_docs(session)
    session.run("mkdocs", *(session.posargs or ["build"]))


@nox.session(name="docs-deploy")
def docs_deploy(session: nox.Session) -> None:
    """Add this version's manual to the branch gh-pages. Arguments, such as --push, go to mike."""
    install_docs(session)
    version = tomllib.loads(Path("pyproject.toml").read_text("utf-8"))["project"]["version"]
    series = ".".join(version.split(".")[:2])
    session.run("mike", "deploy", "--update-aliases", series, "latest", *session.posargs)
    session.run("mike", "set-default", "latest", *session.posargs)


@nox.session
def dist(session: nox.Session) -> None:
    """Build and check every distribution, or the one whose tag follows `--`."""
    install(session, groups=["release"])
    session.run("python", "scripts/release.py", *session.posargs)
