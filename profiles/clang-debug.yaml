description: C, C++ and Cython extensions, built by clang and debugged with lldb and debugpy.
extends: base

toolchain:
  # clang takes its C++ library, start-up files and linker from gcc's packages.
  conda: [clang=21, clangxx=21, lldb=21, gcc=14, gxx=14, binutils]

build:
  # Added after the project's own flags, so these win.
  # Without -fstandalone-debug, clang leaves out types such as std::string.
  cflags: [-O0, -g, -fno-omit-frame-pointer, -U_FORTIFY_SOURCE, -fstandalone-debug]
  env: {CC: clang, CXX: clang++}

debug:
  native: lldb

editor:
  extensions: [llvm-vs-code-extensions.lldb-dap]
