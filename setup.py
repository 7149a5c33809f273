"""Build the Cython kernels.

Modules in ``robusthd/_cext/simd`` are compiled once per instruction set, into one folder each;
that package picks a folder when it is imported. ``ROBUSTHD_DEBUG=1`` turns bounds checks on.
"""

import os
import re
import sysconfig
from pathlib import Path

from Cython.Build import cythonize
from setuptools import Extension, find_packages, setup

DEBUG = os.environ.get("ROBUSTHD_DEBUG") == "1"
BUILD = Path("build", "cython-debug" if DEBUG else "cython")
KERNELS = Path("robusthd", "_cext")
SIMD = KERNELS / "simd"
PLATFORM = sysconfig.get_platform()
MSVC = PLATFORM.startswith("win")
# On macOS, ARCHFLAGS can name other processors than Python's own, or several at once.
TARGETS = re.findall(r"-arch\s+(\S+)", os.environ.get("ARCHFLAGS", "")) or PLATFORM.split("-")[-1:]

FLAGS = ["/O2"] if MSVC else ["-O3", "-fno-math-errno", "-fno-trapping-math", "-fno-wrapv"]
if not MSVC:
    FLAGS.append("-g" if DEBUG else "-g0")
INSTRUCTION_SETS = {"baseline": []}
if set(TARGETS) == {"x86_64"}:  # Never with MSVC, which has no vector types; it says "amd64".
    AVX2 = ["-mavx2", "-mfma"]
    AVX512 = [*AVX2, "-mavx512f", "-mavx512dq", "-mavx512vl", "-mavx512bw"]
    INSTRUCTION_SETS |= {"avx2": AVX2, "avx512": [*AVX512, "-mprefer-vector-width=512"]}

DIRECTIVES = {
    "language_level": 3,
    "boundscheck": DEBUG,
    "initializedcheck": DEBUG,
    "wraparound": False,
    "cdivision": True,
    "auto_pickle": False,
}


def extension(source):
    return Extension(
        ".".join(source.with_suffix("").parts),
        [source.as_posix()],
        include_dirs=[SIMD.as_posix()],
        extra_compile_args=FLAGS,
    )


def variant(module, isa):
    """The same generated C, compiled for one instruction set under its own object name."""
    name = module.name.rpartition(".")[2]
    generated = Path(module.sources[0])
    source = generated.with_name(f"{name}_{isa}.c")
    if not source.exists():
        source.write_text(f'#include "{generated.name}"\n')
    (SIMD / isa).mkdir(exist_ok=True)
    return Extension(
        f"robusthd._cext.simd.{isa}.{name}",
        [source.as_posix()],
        depends=[generated.as_posix(), (SIMD / "vector.h").as_posix()],
        include_dirs=module.include_dirs,
        extra_compile_args=FLAGS + INSTRUCTION_SETS[isa],
    )


def translate(folder):
    modules = [extension(source) for source in sorted(folder.glob("*.pyx"))]
    return cythonize(modules, build_dir=BUILD.as_posix(), compiler_directives=DIRECTIVES)


setup(
    packages=[*find_packages(include=["robusthd*"]), "robusthd.data"],
    package_dir={"robusthd": "robusthd", "robusthd.data": "data"},
    package_data={"": ["*.pyi", "py.typed"], "robusthd.data": ["*.npz", "*.gz", "*.csv", "*.md"]},
    include_package_data=False,
    ext_modules=translate(KERNELS)
    + [variant(module, isa) for module in translate(SIMD) for isa in INSTRUCTION_SETS],
    options={"build_ext": {"parallel": os.cpu_count()}},
)
