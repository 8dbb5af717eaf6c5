description: Python, build tools and debuggers, with no compiler. Other profiles extend it.

toolchain:
  channels: [conda-forge]
  conda:
    - gdb
    - cmake
    - ninja
    - make
    - ccache
    - pkg-config
    # Without patchelf on PATH, meson-python asks for a wheel of it, and the lock would differ by machine.
    - patchelf
  pip: [debugpy, pip, pytest]

build:
  env:
    # CMake 4 refuses projects that ask for a version before 3.5.
    CMAKE_POLICY_VERSION_MINIMUM: "3.5"

debug:
  # The functions that an import runs, where devenv looks for a line to check, best first.
  # {name} is the last part of the module's name.
  init_functions:
    - pybind11_init_{name}
    - nanobind_{name}_exec_impl
    - nanobind_init_{name}
    - PyInit_{name}

editor:
  extensions: [ms-python.python, ms-python.debugpy, ms-vscode.cpptools]

stepping:
  # Glue is the binding code between Python and the user's own, which Step In passes through.
  # A file whose path has one of these in it is glue, as are the toolchain, the standard library and Cython's C.
  glue_paths:
    - /site-packages/
    - /dist-packages/
    - /usr/include/
    - /usr/lib/
    - /usr/local/include/
    - /usr/local/cuda
    - /targets/x86_64-linux/include/
    - /targets/sbsa-linux/include/
    - /include/python3
    - /include/c++/
    - /include/pybind11/
    - /include/nanobind/
    - /nanobind/src/
    - /include/sycl/
    - /include/tvm/ffi/
    - /tvm_ffi/cython/
    - /fortranobject.c
    # Rust's library, and the crates that cargo downloads.
    - /lib/rustlib/
    - /registry/src/
    - /git/checkouts/
  # Functions that a tool writes into the user's files.
  glue_functions:
    - ^__pyx_(pw|tp|getprop|setprop|sq|mp|nb|pymod_create)
    - ^_Z(L|N)?\d+__pyx_(pw|tp|getprop|setprop|sq|mp|nb|pymod_create)
    - __Pyx_
    - ^_GLOBAL__sub_I
    - __static_initialization_and_destruction
    - ^__cxx_global_var_init
    - __device_stub_
    - __pyfunction_|__pymethod_|__pyo3_|_PYO3_DEF|py_methods.*trampoline
    # What turns a lambda into a function pointer.
    - (4_FUN|8__invoke)E|::(_FUN|__invoke)\(
  # Step In skips these, by their mangled names: the copy and move constructors, assignments and destructors
  # that glue calls on arguments.
  passed_functions:
    - C[12]E(RK|O)S\w*_$
    - aSE(RK|O)S\w*_$
    - D[012]Ev$
