"""The table of accelerator vendors. A vendor is one module that follows `vendor.Vendor`, and one row here."""

from devenv.vendors import amd, ascend, intel, nvidia
from devenv.vendors.vendor import Vendor

_ROWS: tuple[Vendor, ...] = (nvidia, intel, amd, ascend)

VENDORS = {vendor.NAME: vendor for vendor in _ROWS}
VENDOR_OF_DEBUGGER = {vendor.DEBUGGER: vendor for vendor in _ROWS}
