"""The debugger for Python and native code in one session. It knows neither DAP nor GDB/MI."""
