"""Whatever is wrong with the cache costs a compile and nothing else."""

import ctypes
import os
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from itertools import count

import pytest

from sdr_os_jit.compiler import cache, native
from sdr_os_jit.compiler.targets import host

ANSWERS = count(1)


class Process:
    """Loads one small kernel as a new process would, and counts the compiles."""

    def __init__(self, monkeypatch):
        self.answer, self.compiles, self._kept = next(ANSWERS), 0, []
        self._monkeypatch, machine_code = monkeypatch, native.machine_code

        def counted(*arguments):
            self.compiles += 1
            return machine_code(*arguments)

        monkeypatch.setattr(native, "machine_code", counted)

    def run(self, target=None):
        linker = native._linker.__wrapped__()
        self._monkeypatch.setattr(native, "_linker", cached(linker))
        self._monkeypatch.setattr(native, "_loaded", {})
        self._kept.append((linker, native._loaded))
        text = f"define i32 @kernel() {{ ret i32 {self.answer} }}"
        assert ctypes.CFUNCTYPE(ctypes.c_int)(native.load(text, target or host()))() == self.answer
        native._loaded.clear()
        return self.compiles


def cached(linker, fresh=native._linker.__wrapped__):
    def stand_in():
        return linker

    stand_in.__wrapped__ = fresh
    return stand_in


@pytest.fixture
def folder(monkeypatch, tmp_path):
    monkeypatch.setattr(cache, "folder", lambda: tmp_path / "cache" / "jit")
    return cache.folder()


@pytest.fixture
def process(monkeypatch, folder):
    return Process(monkeypatch)


def test_a_second_run_compiles_nothing(process):
    assert [process.run(), process.run()] == [1, 1]


@pytest.mark.parametrize(
    "damage",
    [
        lambda content: b"",
        lambda content: content[:-9],
        lambda content: content[:200] + bytes([content[200] ^ 1]) + content[201:],
    ],
)
def test_a_damaged_file_is_replaced(process, folder, damage):
    process.run()
    (file,) = folder.iterdir()
    file.write_bytes(damage(file.read_bytes()))
    assert [process.run(), process.run()] == [2, 2]


def test_code_for_another_processor_is_not_taken_even_under_our_name(process, folder):
    process.run()
    (ours,) = folder.iterdir()
    assert process.run(replace(host(), cpu="generic", features="")) == 2
    (theirs,) = {*folder.iterdir()} - {ours}
    theirs.replace(ours)
    assert process.run() == 3


@pytest.mark.parametrize("obstacle", ["a file", "a folder", "no permission"])
def test_a_cache_that_cannot_be_written(process, folder, monkeypatch, obstacle):
    if obstacle == "a file":
        folder.parent.write_text("")
    elif obstacle == "a folder":
        process.run()
        (file,) = folder.iterdir()
        file.unlink()
        file.mkdir()
    else:
        monkeypatch.setattr("pathlib.Path.write_bytes", refuse)
    assert process.run() + 1 == process.run()
    assert not any(folder.glob("*.*"))


def refuse(*_):
    raise PermissionError


def test_a_reader_never_meets_half_of_what_others_write(folder):
    code = os.urandom(300_000)
    cache.write("key", code)
    with ThreadPoolExecutor(3) as pool:
        writes = [pool.submit(cache.write, "key", code) for _ in range(60)]
        assert all(cache.read("key") == code for _ in writes)
    assert [file.name for file in folder.iterdir()] == ["key"]


def test_files_that_have_gone_unused_for_longest_are_removed(folder, monkeypatch):
    monkeypatch.setattr(cache, "MOST_FILES", 4)
    for age, key in enumerate("abcd"):
        cache.write(key, b"code")
        os.utime(folder / key, (age, age))
    cache.read("a")
    cache.write("e", b"code")
    assert sorted(file.name for file in folder.iterdir()) == ["a", "c", "d", "e"]
