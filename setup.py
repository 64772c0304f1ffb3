"""Builds the Cython extensions. All metadata is in pyproject.toml."""

import os
import sys
from pathlib import Path

from Cython.Build import cythonize
from setuptools import Extension, setup

# RPDMW_DEBUG=1 turns on Cython's bounds checks and the C++ library's own.
DEBUG = os.environ.get("RPDMW_DEBUG") == "1"
FLAGS = [] if sys.platform == "win32" else ["-O1", "-g"] if DEBUG else ["-O3", "-g0"]

setup(
    ext_modules=cythonize(
        [
            Extension(
                f"rpdmw._fast.{source.stem}",
                [source.as_posix()],
                language="c++",
                extra_compile_args=FLAGS,
                define_macros=[("_GLIBCXX_ASSERTIONS", "1")] if DEBUG else [],
            )
            for source in sorted(Path("rpdmw/_fast").glob("*.pyx"))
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
