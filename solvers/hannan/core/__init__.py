"""What every solver shares: errors, validation, the driver, compilation and threads."""

import time

IMPORTED_AT = time.time()  # a source file that has changed since may not be the code that is running
