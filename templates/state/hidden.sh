#!/bin/sh
# Written by devenv. It stands in for a program of the host's that would lead a build to libraries outside the lock.
echo "${0##*/} is the host's, and devenv hides it: add its package to toolchain.conda, or set build.host_libraries" >&2
exit 127
