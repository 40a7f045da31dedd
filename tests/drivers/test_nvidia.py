"""NVIDIA's compiler can loop for ever on valid code that other compilers take."""
import ctypes
import multiprocessing
import os
import re
from pathlib import Path

ROOT = Path(__file__).parents[2]
BUILD = Path(os.environ.get("LUMEL_BUILD", ROOT / "build"))
TIMEOUT = 600  # seconds; it takes about 60, and this is only so that a hang fails
DRIVER_OPTIONS = "-cl-nv-cstd=CL1.2 -cl-nv-arch sm_90 -nv-m64"  # what the driver adds for an H100


def compile_to_ptx(source, options):
    """Returns the status, the log and the PTX."""
    compiler = ctypes.CDLL(str(BUILD / "nvidia/libnvidia-nvvm.so"))
    log, ptx = ctypes.c_char_p(), ctypes.c_char_p()
    status = compiler.NvCliCompileProgram(ctypes.byref(ctypes.c_char_p(source)), 1,
                                          ctypes.byref(ctypes.c_size_t(len(source))), options.encode(),
                                          ctypes.byref(log), ctypes.byref(ptx))
    return status, (log.value or b"").decode(), (ptx.value or b"").decode()


def test_every_kernel_is_compiled():
    source = bytes(map(int, re.findall(r"\(char\)(\d+)", (BUILD / "obj/kernels.c").read_text())))
    device = (ROOT / "lib/device/device.c").read_text()
    options, nvidia_only = re.search(r'(?s)#define BUILD_OPTIONS "(.*?)".*" (-cl-nv-.*?)"', device).groups()
    with multiprocessing.Pool(1) as pool:
        compiling = pool.apply_async(compile_to_ptx, (source, f"{options} {nvidia_only} {DRIVER_OPTIONS}"))
        status, log, ptx = compiling.get(TIMEOUT)
    assert status == 0, log
    catalogue = (ROOT / "kernels/catalogue.h").read_text().split("KERNEL_CATALOGUE")[1]
    assert set(re.findall(r"\.entry (\w+)", ptx)) == set(re.findall(r"X\(\w+, (\w+),", catalogue))
