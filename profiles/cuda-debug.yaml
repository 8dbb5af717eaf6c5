description: CUDA kernels, numba-cuda and Triton, built by nvcc and debugged with cuda-gdb.
extends: native-debug

detect:
  files: ["*.cu", "*.cuh"]
  requirements: [numba-cuda, triton, "cupy*", pycuda, cuda-python, cuda-core]
  text: ['\bcuda\.jit\b', '\btriton\.jit\b']
  devices: [/dev/nvidiactl, /dev/dxg]

toolchain:
  # Only the py* builds of cuda-gdb have Python, which the pretty-printers need.
  conda: [cuda-nvcc=13.2, cuda-cudart-dev, cuda-gdb 13.2.* py*]

build:
  compilers:
    nvcc: [-O0, -g, -G]
  env:
    # For a build that calls nvcc by a path of its own, and so bypasses the compiler wrapper.
    NVCC_APPEND_FLAGS: -g -G

env:
  NUMBA_CUDA_DEBUGINFO: 1
  NUMBA_OPT: 0
  TRITON_DISABLE_LINE_INFO: 0
  # Triton's cache keeps the source paths of whoever filled it.
  TRITON_CACHE_DIR: ${workspaceFolder}/.devenv-state/triton

debug:
  native: cuda-gdb
  vendor: nvidia
  search: [/usr/local/cuda/bin]
  simulators:
    numba-cuda: {NUMBA_ENABLE_CUDASIM: 1}
    triton: {TRITON_INTERPRET: 1}

container:
  gpus: true

editor:
  extensions: [nvidia.nsight-vscode-edition]
