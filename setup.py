"""Builds the Cython extensions. All metadata is in pyproject.toml."""

import os
import sys
import sysconfig
from pathlib import Path

from Cython.Build import cythonize
from setuptools import Extension, setup

# RPDMW_DEBUG=1 turns on Cython's bounds checks and the C++ library's own.
DEBUG = os.environ.get("RPDMW_DEBUG") == "1"
FLAGS = [] if sys.platform == "win32" else ["-O1", "-g"] if DEBUG else ["-O3", "-g0"]
# Only the kernels in avx512/ get these flags, and they are imported only after a check of the CPU.
AVX512 = ["-mavx512f", "-mavx512bw", "-mavx512dq", "-mavx512vl", "-mavx512vnni", "-mfma"]
FOLDERS = {"rpdmw/_fast": FLAGS}
if sys.platform != "win32" and sysconfig.get_platform().endswith("x86_64"):
    FOLDERS["rpdmw/_fast/avx512"] = FLAGS + AVX512

setup(
    ext_modules=cythonize(
        [
            Extension(
                ".".join(source.with_suffix("").parts),
                [source.as_posix()],
                language="c++",
                extra_compile_args=flags,
                define_macros=[("_GLIBCXX_ASSERTIONS", "1")] if DEBUG else [],
            )
            for folder, flags in FOLDERS.items()
            for source in sorted(Path(folder).glob("*.pyx"))
        ],
        build_dir="build/debug" if DEBUG else "build/release",
        compiler_directives={
            "language_level": 3,
            "boundscheck": DEBUG,
            "wraparound": False,
            "cdivision": True,
            "auto_pickle": False,
        },
    ),
    options={"build_ext": {"parallel": os.cpu_count()}},
)
