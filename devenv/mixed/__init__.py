"""The debugger for Python and native code together. It knows neither DAP nor GDB/MI.

Native code stops under a `Target`. Python code stops in an agent that runs inside the program, while its frames are
read from memory. All of it runs in one thread, which takes events from one inbox and passes them to `Program`.
"""
