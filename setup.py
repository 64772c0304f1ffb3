"""Builds the Cython extensions. All metadata is in pyproject.toml."""

import os
import sys
import sysconfig
from collections.abc import Iterable
from pathlib import Path

from Cython.Build import cythonize
from setuptools import Extension, setup

# RPDMW_DEBUG=1 turns on Cython's bounds checks and the C++ library's own.
DEBUG = os.environ.get("RPDMW_DEBUG") == "1"
LEVEL = ["-O1", "-g"] if DEBUG else ["-O3", "-g0"]
FLAGS = ["/std:c++17"] if sys.platform == "win32" else ["-std=c++17", *LEVEL]
KERNELS = Path("rpdmw/_fast/kernels")
# Only the kernels get these flags, and they are imported only after a check of the CPU.
X86 = {
    "avx512": ["-mavx512f", "-mavx512bw", "-mavx512dq", "-mavx512vl", "-mavx512vnni", "-mfma"],
    "avx2": ["-mavx2", "-mfma"],
}
ARM = {"neon": ["-march=armv8.2-a+dotprod"]}
MACHINE = "" if sys.platform == "win32" else sysconfig.get_platform().rpartition("-")[2]
INSTRUCTION_SETS = {"x86_64": X86, "aarch64": ARM, "arm64": ARM}.get(MACHINE, {})


def extensions(
    sources: Iterable[Path], suffix: str = "", flags: Iterable[str] = ()
) -> list[Extension]:
    built = cythonize(
        [
            Extension(
                ".".join(source.with_suffix("").parts) + suffix,
                [source.as_posix()],
                language="c++",
                define_macros=[("_GLIBCXX_ASSERTIONS", "1")] if DEBUG else [],
            )
            for source in sorted(sources)
        ],
        build_dir=("build/debug" if DEBUG else "build/release") + suffix,
        compiler_directives={
            "language_level": 3,
            "boundscheck": DEBUG,
            "wraparound": False,
            "cdivision": True,
            "auto_pickle": False,
        },
    )
    for extension in built:  # cythonize would keep the flags that it first saw for a source
        extension.extra_compile_args = [*FLAGS, *flags]
    return built


modules = extensions(Path("rpdmw/_fast").glob("*.pyx"))
if INSTRUCTION_SETS:
    modules += extensions([KERNELS / "program.pyx"])
for name, flags in INSTRUCTION_SETS.items():
    steps = (KERNELS / f"{step}.pyx" for step in ("attention", "linear", "norm"))
    modules += extensions(steps, f"_{name}", [*flags, "-ffp-contract=fast", "-Wno-uninitialized"])

setup(ext_modules=modules, options={"build_ext": {"parallel": os.cpu_count()}})
