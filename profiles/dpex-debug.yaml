description: numba-dpex kernels, under gdb-oneapi, or else under gdb on the OpenCL CPU device.
extends: [intel-gpu, numba-debug]
warning: debug information raises each kernel's use of memory, so debug with small ranges

detect:
  requirements: [numba-dpex]
  text: ['\b(import|from) numba_dpex\b']

toolchain:
  python: "3.11"
  # With any later release of these, numba-dpex fails at import.
  pip:
    - numba-dpex==0.23.0
    - dpctl==0.17.0
    - dpnp==0.15.0
    - numba==0.59.1
    - numpy==1.26.4
    - intel-opencl-rt==2024.2.2
    - setuptools
  env:
    LD_LIBRARY_PATH: ${workspaceFolder}/.devenv-state/lib
    OCL_ICD_FILENAMES: ${workspaceFolder}/.devenv-state/lib/libintelocl.so

env:
  NUMBA_DPEX_OPT: 0
  # Only older releases read this. In the pinned one, a kernel needs `debug=True`.
  NUMBA_DPEX_DEBUGINFO: 1

debug:
  timeout: 300
