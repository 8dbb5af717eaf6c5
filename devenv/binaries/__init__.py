"""Reads ELF files, their DWARF debug information, and the CUDA device code in them."""
