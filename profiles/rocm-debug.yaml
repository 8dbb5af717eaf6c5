description: HIP kernels, built by the machine's or the image's hipcc and debugged with rocgdb.
extends: native-debug

detect:
  files: ["*.hip"]
  requirements: [hip-python, "rocm*"]
  text: ['#\s*include\s*[<"]hip/hip_runtime']
  devices: [/dev/kfd]

build:
  # The vendor's compiler and libraries are the machine's.
  host_libraries: true
  compilers:
    hipcc: [-O0, -ggdb]
    amdclang++: [-O0, -ggdb]
  env:
    # For a build that calls the compiler by a path of its own, and so bypasses the compiler wrapper.
    HIPCC_COMPILE_FLAGS_APPEND: -O0 -ggdb
    HIPFLAGS: -O0 -ggdb

debug:
  native: rocgdb
  vendor: amd
  search: [/opt/rocm/bin]

container:
  base_image: rocm/dev-ubuntu-24.04
  devices: ["/dev/kfd*", /dev/dri/*]
  device_nodes: [/dev/dri, /dev/kfd]
  groups: [render, video]
  security_opt: [seccomp=unconfined]
