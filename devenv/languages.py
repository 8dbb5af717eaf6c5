"""The table of languages: the suffixes of their files, their compilers, and the flags that make them debuggable.

To add a language, define it and list it in `LANGUAGES`. The tuples at the end follow from the table.
The compiler wrapper imports this module once per compile, so it imports nothing.
"""


class Language:
    """One row of the table."""

    def __init__(
        self,
        name: str,
        *,
        sources: tuple[str, ...] = (),
        headers: tuple[str, ...] = (),
        fragments: tuple[str, ...] = (),
        compilers: tuple[str, ...] = (),
        compiler_env: str = "",
        debug_flags: str = "",
        is_built: bool = True,
        is_wrapped: bool = False,
        is_in_symbol_table: bool = False,
    ) -> None:
        self.name = name
        # The suffixes of files that are compiled or run, of headers, and of files that only make sense when included.
        self.sources = sources
        self.headers = headers
        self.fragments = fragments
        self.suffixes = (*sources, *headers, *fragments)
        # The usual one comes first.
        self.compilers = compilers
        # The environment variable that chooses the compiler. If there is one, every build wraps `compilers`.
        # Any other compiler is wrapped only when a profile lists it under `build.compilers`.
        self.compiler_env = compiler_env
        # What to advise someone who compiles it by hand, if a message does. devenv's builds use the profile's flags.
        self.debug_flags = debug_flags
        # False if the program reads the sources when it runs, so that an edit needs no build.
        self.is_built = is_built
        # Whether the compiler wrapper records what each compile reads. If not, an edit makes every binary stale.
        self.is_wrapped = is_wrapped
        # Whether a binary's symbol table is known to name each of these sources that went into it.
        self.is_in_symbol_table = is_in_symbol_table

    @property
    def debug_command(self) -> str:
        """The usual compiler with the debug flags, such as `nvcc -g -G`."""
        return " ".join((*self.compilers[:1], self.debug_flags))


# The only C++ suffixes that fast builds group. Compilers accept a few more.
COMMON_CPP_SUFFIXES = (".cc", ".cpp", ".cxx")

C = Language(
    "C",
    sources=(".c",),
    headers=(".h",),
    fragments=(".inc",),
    compilers=("cc", "gcc", "clang"),
    compiler_env="CC",
    debug_flags="-O0 -g",
    is_wrapped=True,
    is_in_symbol_table=True,
)
CPP = Language(
    "C++",
    sources=(*COMMON_CPP_SUFFIXES, ".c++", ".C", ".cp", ".CPP"),
    headers=(".hh", ".hpp", ".hxx"),
    fragments=(".inl", ".ipp", ".tcc"),
    compilers=("c++", "g++", "clang++"),
    compiler_env="CXX",
    debug_flags="-O0 -g",
    is_wrapped=True,
    is_in_symbol_table=True,
)
CUDA = Language(
    "CUDA",
    sources=(".cu",),
    headers=(".cuh",),
    compilers=("nvcc",),
    debug_flags="-g -G",
    is_wrapped=True,
    is_in_symbol_table=True,
)
HIP = Language("HIP", sources=(".hip",), is_wrapped=True)
ASCEND_C = Language("Ascend C", sources=(".asc",), is_wrapped=True)
# SYCL is written in C++ files.
SYCL = Language("SYCL", compilers=("icpx",), debug_flags="-fsycl -g -O0", is_wrapped=True)
ASSEMBLY = Language("assembly", sources=(".s", ".S"), is_wrapped=True)
CYTHON = Language("Cython", sources=(".pyx",), headers=(".pxd",), fragments=(".pxi",))
FORTRAN = Language(
    "Fortran",
    sources=(".f", ".for", ".f90", ".f95", ".f03", ".f08", ".F", ".F90", ".F95", ".F03", ".F08"),
    compilers=("gfortran",),
    compiler_env="FC",
    debug_flags="-O0 -g",
    is_wrapped=True,
)
# cargo is given the wrapper through RUSTC_WRAPPER.
RUST = Language("Rust", sources=(".rs",), compilers=("rustc",), debug_flags="-g -C opt-level=0", is_wrapped=True)
OPENCL = Language("OpenCL C", sources=(".cl",), debug_flags="-g -cl-opt-disable", is_built=False)
PYTHON = Language("Python", sources=(".py",), is_built=False)

LANGUAGES = (C, CPP, CUDA, HIP, ASCEND_C, SYCL, ASSEMBLY, CYTHON, FORTRAN, RUST, OPENCL, PYTHON)

_WRAPPED = [language for language in LANGUAGES if language.is_wrapped]
_UNWRAPPED = [language for language in LANGUAGES if language.is_built and not language.is_wrapped]
# What the compiler wrapper takes for a source on a command line, and the headers of those languages.
SOURCE_SUFFIXES = tuple(suffix for language in _WRAPPED for suffix in language.sources)
HEADER_SUFFIXES = tuple(suffix for language in _WRAPPED for suffix in language.headers)
# Those sources, and all that they include.
COMPILED_SUFFIXES = tuple(suffix for language in _WRAPPED for suffix in language.suffixes)
# The files of languages that a build compiles or translates without the wrapper.
UNWRAPPED_SUFFIXES = tuple(suffix for language in _UNWRAPPED for suffix in language.suffixes)
# The sources that a binary's symbol table names.
SYMBOL_TABLE_SUFFIXES = tuple(
    suffix for language in LANGUAGES if language.is_in_symbol_table for suffix in language.sources
)
