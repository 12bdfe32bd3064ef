"""Threads that take whole shares of a job's items, and run all of its launches on each.

An item is an environment or a sample. No launch looks beyond its own items, so the threads meet
only when the job ends, and which thread takes a share makes no difference to the result.
"""

import ctypes
from collections import deque
from collections.abc import Callable, Iterable, Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import cache
from struct import pack
from typing import Any

from sdr_os_jit.compiler import native
from sdr_os_jit.compiler.targets import Target
from sdr_os_jit.runtime.kernels import Launch

WORTH_A_THREAD = 300_000
"""Vector instructions. Less work than this is over before another thread has woken."""

# Intel's processors take a hundred times as long over a number below 1e-38, so those count as 0.
X86_BEFORE = """
%control = alloca i32, i64 2
%changed = getelementptr i32, ptr %control, i64 1
call void @llvm.x86.sse.stmxcsr(ptr %control)
%usual = load i32, ptr %control
%flushing = or i32 %usual, 32832
store i32 %flushing, ptr %changed
call void @llvm.x86.sse.ldmxcsr(ptr %changed)
"""
X86_AFTER = "call void @llvm.x86.sse.ldmxcsr(ptr %control)"

# A job is 64-bit words: the next share, then the sizes as `Job` packs them, then the launches.
WORKER = """
define void @kernel(ptr %job, i64 %thread) nounwind {{
entry:
  {before}
  %header = getelementptr i64, ptr %job, i64 1
  %sizes = load [5 x i64], ptr %header
  %items = extractvalue [5 x i64] %sizes, 0
  %share.size = extractvalue [5 x i64] %sizes, 1
  %tile.size = extractvalue [5 x i64] %sizes, 2
  %most.arguments = extractvalue [5 x i64] %sizes, 3
  %bytes = extractvalue [5 x i64] %sizes, 4
  %launches = getelementptr i64, ptr %job, i64 6
  %last.launch = getelementptr i8, ptr %launches, i64 %bytes
  %arguments = alloca i64, i64 %most.arguments
  br label %take
take:
  %share = atomicrmw add ptr %job, i64 1 monotonic
  %start = mul i64 %share, %share.size
  %full.end = add i64 %start, %share.size
  %end = call i64 @llvm.smin.i64(i64 %full.end, i64 %items)
  br label %tiles
tiles:
  %first = phi i64 [%start, %take], [%next.first, %called]
  %left = sub i64 %end, %first
  %count = call i64 @llvm.smin.i64(i64 %left, i64 %tile.size)
  %next.first = add i64 %first, %tile.size
  %is.work = icmp sgt i64 %left, 0
  br i1 %is.work, label %launch, label %finished
launch:
  %words = phi ptr [%launches, %tiles], [%next.words, %called]
  %head = load {{ptr, i64}}, ptr %words
  %function = extractvalue {{ptr, i64}} %head, 0
  %arity = extractvalue {{ptr, i64}} %head, 1
  %table = getelementptr i64, ptr %words, i64 2
  br label %argument
argument:
  %i = phi i64 [0, %launch], [%next.i, %argument]
  %row = getelementptr [4 x i64], ptr %table, i64 %i
  %terms = load [4 x i64], ptr %row
  %value = extractvalue [4 x i64] %terms, 0
  %per.item = extractvalue [4 x i64] %terms, 1
  %per.thread = extractvalue [4 x i64] %terms, 2
  %per.share = extractvalue [4 x i64] %terms, 3
  %by.item = mul i64 %per.item, %first
  %by.thread = mul i64 %per.thread, %thread
  %by.share = mul i64 %per.share, %share
  %some = add i64 %value, %by.item
  %rest = add i64 %by.thread, %by.share
  %total = add i64 %some, %rest
  %slot = getelementptr i64, ptr %arguments, i64 %i
  store i64 %total, ptr %slot
  %next.i = add i64 %i, 1
  %is.ready = icmp eq i64 %next.i, %arity
  br i1 %is.ready, label %called, label %argument
called:
  call void %function(ptr %arguments, i64 %count)
  %next.words = getelementptr [4 x i64], ptr %table, i64 %arity
  %is.last = icmp eq ptr %next.words, %last.launch
  br i1 %is.last, label %tiles, label %launch
finished:
  %is.more = icmp slt i64 %end, %items
  br i1 %is.more, label %take, label %done
done:
  {after}
  ret void
}}
"""


class Job:
    """Launches for `items` items. A thread takes a `share` of them, and runs all the launches on
    one `tile` of those after another, so that what they pass on stays in its cache."""

    def __init__(self, launches: Sequence[Launch], items: int, share: int, tile: int) -> None:
        self.shares = -(-items // share)
        self.cost = sum(launch.cost for launch in launches) * items
        words = b"".join(launch.words for launch in launches)
        most_arguments = max(len(launch.words) for launch in launches) // 32
        content = pack("6q", 0, items, share, tile, most_arguments, len(words)) + words
        self.words = (ctypes.c_int64 * (len(content) // 8)).from_buffer_copy(content)
        self._launches = launches


class Threads:
    def __init__(self, count: int, target: Target) -> None:
        self.count, self.target = count, target
        self._worker = _worker(target)

    def run(self, job: Job) -> None:
        worthwhile = 1 + job.cost // self.target.lanes // WORTH_A_THREAD
        job.words[0] = 0
        self._share(lambda thread: self._worker(job.words, thread), min(job.shares, worthwhile))

    def map(self, function: Callable[[Any], Any], items: Iterable[Any]) -> list[Any]:
        """For a function that spends its time where Python's lock is released."""
        pending = deque(enumerate(items))
        results = [None] * len(pending)

        def work(_thread: int) -> None:
            while True:
                try:
                    place, item = pending.popleft()
                except IndexError:
                    return
                results[place] = function(item)

        self._share(work, len(pending))
        return results

    def _share(self, work: Callable[[int], None], most: int) -> None:
        """This thread works too, and waits for no other that has not begun."""
        others = range(1, min(self.count, most))
        helpers = [_pool(self.count - 1).submit(work, thread) for thread in others]
        work(0)
        for helper in helpers:
            if not helper.cancel():
                helper.result()


@cache
def _worker(target: Target) -> Callable[..., None]:
    before, after = (X86_BEFORE, X86_AFTER) if target.is_x86 else ("", "")
    address = native.load(WORKER.format(before=before, after=after), target)
    return ctypes.CFUNCTYPE(None, ctypes.c_void_p, ctypes.c_int64)(address)


@cache
def _pool(threads: int) -> ThreadPoolExecutor:
    return ThreadPoolExecutor(threads, thread_name_prefix="jit")
