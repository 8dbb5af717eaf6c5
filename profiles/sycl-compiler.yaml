description: Intel's SYCL compiler, 3.6 GB under Intel's licence. oneapi-debug adds it for a project that has SYCL.

detect:
  text: ['#\s*include\s*[<"](sycl/|CL/sycl)']

toolchain:
  conda: [dpcpp_linux-64=2025.3.2]
  env:
    # These tell the compiler where the locked C++ library is.
    ICXCFG: ${workspaceFolder}/.devenv-state/toolchain/bin/x86_64-conda-linux-gnu-icx.cfg
    ICPXCFG: ${workspaceFolder}/.devenv-state/toolchain/bin/x86_64-conda-linux-gnu-icpx.cfg

build:
  env: {CC: icx, CXX: icpx}
  compilers:
    icpx: [-O0, -g]
    icx: [-O0, -g]
