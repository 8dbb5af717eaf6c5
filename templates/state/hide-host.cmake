# Written by devenv. CMake finds libraries in the locked toolchain, and not among the host's.
list(APPEND CMAKE_SYSTEM_IGNORE_PREFIX_PATH / /usr /usr/local /usr/X11R6 /usr/pkg /opt)
list(APPEND CMAKE_SYSTEM_IGNORE_PATH /usr/include /usr/local/include /usr/lib /usr/lib64 /usr/local/lib /lib /lib64)
# The C library's own parts, such as libm, are in the compiler's system root.
file(GLOB devenv_system_roots "${CMAKE_CURRENT_LIST_DIR}/toolchain/*/sysroot/usr")
foreach(root IN LISTS devenv_system_roots)
  list(APPEND CMAKE_SYSTEM_INCLUDE_PATH "${root}/include")
  list(APPEND CMAKE_SYSTEM_LIBRARY_PATH "${root}/lib64" "${root}/lib")
endforeach()
