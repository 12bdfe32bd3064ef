"""A launch through NVIDIA's real bindings, to a `libcuda` whose functions are the fake driver's."""

import ctypes
from ctypes import CFUNCTYPE, POINTER, c_char_p, c_int, c_int64, c_uint, c_void_p

import numpy as np
from cuda.bindings import driver

from sdr_os_cuda.jit.fake_driver import FakeDriver, FakeLauncher
from sdr_os_jit.runtime.kernels import Operand, count, graph_of

fake, streams = FakeDriver(), []


def answering(method, *argument_types, result_type):
    """The C form of a method, which gives its result through its first argument."""

    def call(result, *arguments):
        status, result[0] = method(*arguments)
        return status

    return CFUNCTYPE(c_int, POINTER(result_type), *argument_types)(call)


@CFUNCTYPE(c_int, c_int64, *[c_uint] * 7, c_int64, POINTER(POINTER(c_int64)), c_int64)
def launch(function, *rest):
    *sizes, stream, pointers, extra = rest
    values = [pointers[i][0] for i in range(len(fake.functions[function].parameter_bytes))]
    streams.append(stream)
    return fake.cuLaunchKernel(function, *sizes, stream, (values, [c_int64] * len(values)), extra)[
        0
    ]


FUNCTIONS = {
    b"cuInit": CFUNCTYPE(c_int, c_uint)(lambda flags: fake.cuInit(flags)[0]),
    b"cuCtxSetCurrent": CFUNCTYPE(c_int, c_int64)(lambda context: fake.cuCtxSetCurrent(context)[0]),
    b"cuDeviceGet": answering(fake.cuDeviceGet, c_int, result_type=c_int),
    b"cuDeviceGetAttribute": answering(fake.cuDeviceGetAttribute, c_int, c_int, result_type=c_int),
    b"cuDevicePrimaryCtxRetain": answering(
        fake.cuDevicePrimaryCtxRetain, c_int, result_type=c_int64
    ),
    b"cuModuleLoadData": answering(
        lambda text: fake.cuModuleLoadData(text + b"\0"), c_char_p, result_type=c_int64
    ),
    b"cuModuleGetFunction": answering(
        fake.cuModuleGetFunction, c_int64, c_char_p, result_type=c_int64
    ),
    b"cuLaunchKernel": launch,
}
find = CFUNCTYPE(c_void_p, c_char_p)(lambda name: ctypes.cast(FUNCTIONS.get(name), c_void_p).value)
c_void_p.in_dll(ctypes.CDLL("libcuda.so.1"), "find_function").value = ctypes.cast(
    find, c_void_p
).value


def double(row, memory):
    memory[0] = memory[row] * 2


launcher, values = FakeLauncher(driver, fake), np.arange(200, dtype=np.float32).reshape(2, 100)
kernel = launcher.load(lambda: graph_of(double, [count(0), Operand("rows", (), 2)]), "double")
launcher.launch(kernel, 70, [1, values.ctypes.data, values.strides[0]], stream=77)
print(launcher.target.cpu, "stream", *streams, "doubled", np.sum(values[0] == 2 * values[1]))
