"""The check that columns pair up row by row."""

from typing import Any

import numpy as np

from rocsweep._base.errors import warn
from rocsweep._input.columns import as_column
from rocsweep._input.containers import is_instance


def check_aligned(**columns: Any) -> int:
    """The length of columns that pair by position. Those that are None are left out."""
    lengths, indexes = {}, []
    for name, values in columns.items():
        if is_instance(values, "pandas", "Series", "DataFrame"):
            indexes.append((name, values.index))
            lengths[name] = len(values)
        elif values is not None:
            lengths[name] = _length(values, name)
    if len(set(lengths.values())) > 1:
        counts = ", ".join(f"{name} has {length:,}" for name, length in lengths.items())
        raise ValueError(f"The columns must have the same number of rows, but {counts}.")
    for name, index in indexes[1:]:
        first_name, first = indexes[0]
        if index.equals(first) or index.nlevels != first.nlevels:
            continue
        if index.isin(first).all() and first.isin(index).all():
            warn(
                f"{first_name} and {name} have the same index in another order. Rows are paired "
                f"by position; to pair them by index, pass {name}.loc[{first_name}.index]."
            )
    return max(lengths.values(), default=0)


def _length(values: Any, name: str) -> int:
    if is_instance(values, "pyspark.sql", "Column"):
        raise ValueError(
            f"{name} is a Spark column. Call evaluate with its name, and the frame as data."
        )
    if shape := getattr(values, "shape", None):
        # Dask may not know how many rows there are until it has computed them.
        return int(shape[0]) if isinstance(shape[0], (int, np.integer)) else len(np.asarray(values))
    if isinstance(values, (str, bytes)):
        raise ValueError(f"{name} must be a column of values, not a single text.")
    try:
        return len(values)
    except TypeError:
        return len(as_column(values, name).data)
