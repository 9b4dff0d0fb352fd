"""How work runs: the driver and its clock, compilation, threads, processes and memory."""

import time

IMPORTED_AT = time.time()  # a source file that has changed since may not be the code that is running
