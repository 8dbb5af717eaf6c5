description: What `build.fast = true` adds to any profile, namely clang and lld.

toolchain:
  conda: [clang=21, clangxx=21, lld=21]

build:
  # Without -fstandalone-debug, clang leaves out types such as std::string.
  # Compiles get -fuse-ld too, and would warn that it is unused.
  cflags: [-fstandalone-debug, -fuse-ld=lld, -Wno-unused-command-line-argument]
  env:
    CC: clang
    CXX: clang++
    # The compiler wrapper reads compile_commands.json to find the sources that it can compile together.
    CMAKE_EXPORT_COMPILE_COMMANDS: "ON"
    # ccache takes a precompiled header only with these.
    CCACHE_SLOPPINESS: pch_defines,time_macros
    CCACHE_DEPEND: 1
