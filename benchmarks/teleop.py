"""Frame rate and command latency of `sdr-os serve`, on loopback.

One driver and its watchers share this asyncio process, and the gateway has its own. The exit
status is 1 if a target is missed.

    python benchmarks/teleop.py runs/my-go2
"""

import asyncio
import json
import random
import subprocess
import sys
from collections.abc import Iterator
from contextlib import AsyncExitStack, contextmanager
from itertools import count, cycle
from pathlib import Path
from time import perf_counter
from urllib.parse import unquote
from urllib.request import Request, urlopen

import numpy as np
import typer
from websockets.asyncio.client import ClientConnection, connect

LEAST_RATE = 49.5
"""Frames a second: 50, less the frame that may be lost at each end of a short measurement."""
MOST_LATENCY = 0.040
SPEEDS = (0.3, 0.35, 0.4, 0.45, 0.5)


class Viewer:
    """Reads every frame and reports it as seen, as the console does."""

    def __init__(self, socket: ClientConnection) -> None:
        self.socket, self.frame = socket, 0
        self.arrivals: list[tuple[float, float]] = []
        """When each frame came, and the forward command that it had obeyed."""

    async def send(self, kind: str, **fields: object) -> None:
        await self.socket.send(json.dumps({"type": kind, **fields}))

    async def watch(self) -> None:
        async for text in self.socket:
            message = json.loads(text)
            if message["type"] == "frame":
                self.arrivals.append((perf_counter(), message["command"][0]))
                self.frame = message["frame"]
                await self.send("seen", frame=self.frame)

    def latency(self, sent: float, speed: float) -> float:
        later = (at for at, obeyed in self.arrivals if at > sent and obeyed == speed)
        return next(later, np.inf) - sent

    def times(self, start: float, end: float) -> list[float]:
        return [at for at, _ in self.arrivals if start <= at < end]


async def drive(driver: Viewer, seconds: float) -> list[tuple[float, float]]:
    """Changes speed at moments that are unrelated to the frames. Gives each, with its speed."""
    pauses, seq, changes = random.Random(0), count(1), []

    async def command(speed: float) -> None:
        command = {"hold": speed > 0, "velocity": [speed, 0, 0]}
        await driver.send("drive", seq=next(seq), frame=driver.frame, **command)

    await driver.send("take")
    await command(0)
    speeds, end = cycle(SPEEDS), perf_counter() + seconds
    while perf_counter() < end:
        speed = next(speeds)
        changes.append((perf_counter(), speed))
        for _ in range(4):
            await command(speed)
            await asyncio.sleep(pauses.uniform(0.015, 0.035))
    return changes


async def measure(url: str, headers: dict[str, str], watchers: int, seconds: float) -> bool:
    async with AsyncExitStack() as stack:
        opening = (
            connect(url, additional_headers=headers, proxy=None) for _ in range(watchers + 1)
        )
        viewers = [Viewer(await stack.enter_async_context(each)) for each in opening]
        reading = [asyncio.create_task(viewer.watch()) for viewer in viewers]
        await asyncio.sleep(1)
        start = perf_counter()
        changes = await drive(viewers[0], seconds)
    await asyncio.gather(*reading, return_exceptions=True)

    times = [viewer.times(start, start + seconds) for viewer in viewers]
    rate = min(map(len, times)) / seconds
    latencies = np.array([[viewer.latency(*change) for change in changes] for viewer in viewers])
    print(f"1 driver, {watchers} watchers, {len(changes)} commands in {seconds:g} s")
    print(f"slowest viewer: {rate:.1f} frames/s")
    report("gap between frames", np.concatenate([np.diff(each) for each in times]))
    report("command to changed frame, driver", latencies[0])
    report("command to changed frame, last viewer", latencies.max(axis=0))
    return rate >= LEAST_RATE and bool(np.percentile(latencies[0], 95) < MOST_LATENCY)


def report(name: str, seconds: np.ndarray) -> None:
    median, p95, worst = 1000 * np.percentile(seconds, [50, 95, 100], method="higher")
    print(f"{name}: median {median:.1f} ms, 95th percentile {p95:.1f} ms, worst {worst:.1f} ms")


@contextmanager
def session_for(run: Path) -> Iterator[tuple[str, dict[str, str]]]:
    """Starts a gateway and a simulation of `run`. Gives its link's address and headers."""
    command = [sys.executable, "-m", "sdr_os", "serve", "--runs", str(run.parent), "--port", "0"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as gateway:
        try:
            link = next(line.strip() for line in gateway.stdout or () if "#token=" in line)
            address, _, token = link.partition("#token=")
            headers = {"Authorization": f"Bearer {unquote(token)}"}
            runs = json.load(urlopen(Request(f"{address}api/runs", headers=headers)))
            body = json.dumps({"run": next(r["id"] for r in runs if r["name"] == run.name)})
            as_json = headers | {"Content-Type": "application/json"}
            session = json.load(urlopen(Request(f"{address}api/sessions", body.encode(), as_json)))
            yield f"ws{address.removeprefix('http')}api/sessions/{session['id']}/link", headers
        finally:
            gateway.terminate()


def main(run: Path, watchers: int = 20, seconds: float = 30) -> None:
    """RUN is the folder of a run that walks."""
    with session_for(run.absolute()) as (url, headers):
        met = asyncio.run(measure(url, headers, watchers, seconds))
    print("The targets are met." if met else "A target is missed.")
    raise typer.Exit(0 if met else 1)


if __name__ == "__main__":
    typer.run(main)
