description: AddressSanitizer and UBSan, alone or added to another profile. A report stops the debugger.
extends: native-debug

build:
  sanitize: true
  env:
    # A build gets no preload, and may still run or import what it has just built.
    ASAN_OPTIONS: detect_leaks=0:verify_asan_link_order=0:alloc_dealloc_mismatch=0
