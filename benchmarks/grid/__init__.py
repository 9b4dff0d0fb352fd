"""The grid times every feature through the library, the Python client and the command, to find slow corners.

Each cell gives milliseconds for a small input, a typical one, and one ten times as large. The client calls a server on
loopback. The command's time includes starting Python, reading the files and printing. *Memory* is the peak that NumPy
and Python allocate in the library's call on the largest input. A flag is not a missed target. It marks a cost on the
largest input that needs an explanation, which the [performance page](performance.md#flags) gives:

- *time* or *memory*: the largest input takes over 20 times what the typical one does.
- *client* or *command*: that interface adds more time than the library's whole call takes, not counting what it adds
  for the small input.
- *limit*: a solve reached its time limit of 1.5 s.

A busy moment only adds time, so where a call is timed more than once, the least time counts. The library and the client
are timed twice on the two smaller inputs. On the largest, any time that would be flagged is measured up to twice more.

`make bench ONLY=grid.rankings` measures one table again. `python -m benchmarks.grid.rankings Parquet` prints only the
rows whose names contain a word, and leaves this page as it is.
"""
