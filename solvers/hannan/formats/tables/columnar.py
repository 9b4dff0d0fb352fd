"""What polars reads: Parquet, and the columns of a long text. It is slow to import, so small files do without."""

import io
import re
import unicodedata
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import polars as pl

from hannan.errors import InvalidInput
from hannan.formats.files import Source
from hannan.formats.tables.sheet import Coded, Sheet
from hannan.formats.tables.text import unescape
from hannan.model.arrays import Floats, Ints, is_moderate
from hannan.runtime.memory import require_memory

_SLOT_BITS = 22
_MOST_SLOTTED = 6000  # values; more would all but surely share a slot, at every shift
_BARE = re.compile(r"[\w.,+-]*", re.ASCII)
_FAULTS = pl.exceptions.PolarsError, pl.exceptions.PanicException, OSError


def parquet_columns(source: Source) -> list[pl.Series]:
    try:
        table = pl.scan_parquet(io.BytesIO(source.data))
        cells = table.select(pl.len()).collect().item() * len(table.collect_schema())
        require_memory(24 * cells + 4 * len(source.data), "", "reading it")
        return table.collect().get_columns()
    except _FAULTS as error:
        raise InvalidInput("", f"is damaged, or is not a Parquet file ({str(error).splitlines()[0][:200]})") from None


def factorised(series: pl.Series, hashes: pl.Series | None = None) -> tuple[list[object], Ints]:
    """The distinct values in order of appearance, and which of them each row has.

    Values are told apart by their 64-bit `hashes`, which takes half as long as polars's own categories do.
    """
    hashes = series.hash() if hashes is None else hashes
    firsts = hashes.arg_unique()
    values, distinct = series.gather(firsts).to_list(), hashes.gather(firsts).to_numpy().view(np.int64)
    if len(distinct) == len(series):
        return values, np.arange(len(series))
    mask = 2 ** min(2 * len(distinct).bit_length() - 1, _SLOT_BITS) - 1
    for shift in range(64 - _SLOT_BITS if len(distinct) <= _MOST_SLOTTED else 0):
        if len(np.unique(slots := (distinct >> shift) & mask)) == len(slots):  # these bits suffice to look one up
            table, codes, start = np.zeros(mask + 1, np.int32), np.empty(len(series), np.int64), 0
            table[slots] = np.arange(len(slots))
            for chunk in hashes.get_chunks():  # one stays in the cache
                codes[start : start + len(chunk)] = table.take((chunk.to_numpy().view(np.int64) >> shift) & mask)
                start += len(chunk)
            return values, codes
    order = np.argsort(distinct)
    return values, order[np.searchsorted(distinct[order], hashes.to_numpy().view(np.int64))]


def text_columns(
    source: Source, head: Sheet, labels: Sequence[int], numbers: Sequence[int]
) -> tuple[list[Coded], Floats] | None:
    """These columns, counted from 1, of the table that starts as `head` does.

    None if it has anything that takes the slower reader's care: comments, empty or long rows, or numbers not bare.
    """
    top = head.row_numbers[0]
    if 1 not in (*labels, *numbers) and b"#" in source.data and len(re.findall(rb'\n[ \t"]*#', source.data)) >= top:
        return None
    if numbers and (head.separator == ";" or head.decimal == ","):
        return None
    require_memory(4 * source.size, "", "reading it")
    schema: dict[str, pl.DataType] = {str(j): pl.String() for j in range(1, head.column_numbers[-1] + 1)}
    schema |= {str(j): pl.Float64() for j in numbers}
    names = list(map(str, dict.fromkeys([*labels, *numbers])))
    try:
        with source.open() as file:
            table = pl.scan_csv(file, has_header=False, separator=head.separator, skip_lines=top, schema=schema)
            # Hashing each piece as it is parsed finds it still in the cache.
            hashes = {f"#{j}": pl.col(str(j)).hash() for j in labels}
            # polars notices a row with too many cells only if it reads every column.
            frame = table.with_columns(**hashes).collect().select(*names, *hashes)
    except _FAULTS:
        return None
    while frame.height and not any(cell is not None for cell in frame.row(-1)[: len(names)]):
        frame = frame.head(-1)
    if frame.height < head.height - 1:
        return None
    gappy = sum(frame[name].has_nulls() for name in names)
    if gappy >= len(names) - 1 and frame.select((pl.sum_horizontal(pl.col(names).is_not_null()) < 2).any()).item():
        return None

    values, found = np.empty((len(numbers), frame.height)), []
    with ThreadPoolExecutor(pl.thread_pool_size()) as pool:
        columns = pool.map(factorised, [frame[str(j)] for j in labels], [frame[f"#{j}"] for j in labels])
        for row, j in zip(values, numbers, strict=True):
            np.concatenate([chunk.to_numpy() for chunk in frame[str(j)].get_chunks()], out=row)
    for j, (cells, codes) in zip(labels, columns, strict=True):
        texts = [str(cell or "") for cell in cells]
        if not _BARE.fullmatch("".join(texts)):  # a column of measurements has a new cell on every row
            texts = [unescape(unicodedata.normalize("NFC", text.strip())) for text in texts]
            if any(text.startswith(('"', "# ") if j == 1 else '"') for text in texts):
                return None
        found.append(coded := Coded.merged(texts, codes))
        # Both readers must see the same rows, and the same cells in them.
        column = head.column_numbers.index(j)
        if [coded.labels[code] for code in coded.codes[: head.height - 1]] != [row[column] for row in head.rows[1:]]:
            return None
    return (found, values) if is_moderate(values) else None
