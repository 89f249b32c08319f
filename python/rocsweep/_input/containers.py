"""What is particular to pandas, polars, Arrow and torch. None of them is ever imported here."""

import sys
from collections.abc import Callable, Sequence
from datetime import timezone
from functools import lru_cache
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from rocsweep._base.optional import require
from rocsweep._input.exact import DECIMALS_MERGE, from_sequence


class Column(NamedTuple):
    """A column with its library's wrapping taken off."""

    data: Any
    """This is an ndarray, or polars or Arrow text. It is arbitrary where `nulls` is set."""

    nulls: NDArray[np.bool_] | None = None
    """This marks null and masked rows, if there are any. NaN and None stay in `data`."""

    pick: Callable[[list[int]], list[Any]] | None = None
    """This gives the user's values of some rows, where `data` holds text, codes or UTC times."""


def is_instance(value: Any, library: str, *names: str) -> bool:
    """A library that nobody has imported cannot have made the value."""
    kind: type = type(value)
    return sys.modules.get(library) is not None and _is_subclass(kind, library, names)


@lru_cache(maxsize=1024)
def _is_subclass(kind: type, library: str, names: tuple[str, ...]) -> bool:
    return issubclass(kind, tuple(getattr(sys.modules[library], name, ()) for name in names))


def is_categorical(values: Any) -> bool:
    """Whether pandas or polars holds it as codes. Unlike Arrow's, no two mean one value."""
    kind = type(getattr(values, "dtype", None))
    return kind.__name__ in ("CategoricalDtype", "Categorical", "Enum")


def categories(values: Any) -> tuple[NDArray[Any], Any]:
    """The codes of a pandas or polars categorical, and a plain column of what they stand for."""
    if is_instance(values, "polars", "Series"):
        used = values.unique().drop_nulls()
        return used.to_physical().to_numpy(), used.cast(sys.modules["polars"].String)
    return np.arange(len(values.dtype.categories)), values.dtype.categories


def frame_columns(values: Any) -> list[Any] | None:
    """The columns of a pandas, polars or Arrow table; None for anything else."""
    if is_instance(values, "pandas", "DataFrame"):
        return [column for _, column in values.items()]
    if is_instance(values, "polars", "DataFrame"):
        return list(values.get_columns())
    if is_instance(values, "pyarrow", "Table", "RecordBatch"):
        return list(values.columns)
    return None


def unpack(values: Any, name: str, *, keep_codes: bool = False) -> Column:
    """`keep_codes` leaves a categorical as its codes, which mean nothing in another column."""
    values = on_host(values)
    if isinstance(values, np.ndarray):
        if is_instance(values, "numpy.ma", "MaskedArray"):
            return Column(np.asarray(values), _if_any(np.ma.getmaskarray(values)))
        return Column(np.asarray(values))
    if isinstance(values, (list, tuple, range)):
        return Column(from_sequence(values, name))
    if is_instance(values, "pandas", "Series", "Index"):
        if isinstance(values.dtype, np.dtype):
            return Column(values.values)
        return _from_pandas(values.array, name, keep_codes)
    if is_instance(values, "pandas.api.extensions", "ExtensionArray"):
        return _from_pandas(values, name, keep_codes)
    if is_instance(values, "polars", "Series"):
        try:
            return _from_polars(values, name, keep_codes)
        except Exception as error:
            # An old polars supports only some types, so its version may be the cause.
            if not isinstance(error, ValueError):
                require("polars", f"A column of {values.dtype}")
            raise
    if is_instance(values, "pyarrow", "Array", "ChunkedArray"):
        return _from_arrow(values, name, keep_codes)
    if (columns := frame_columns(values)) is not None:
        if len(columns) != 1:
            raise ValueError(f"{name} is a table of {len(columns)} columns. Pass one of them.")
        return unpack(columns[0], name, keep_codes=keep_codes)
    if is_instance(values, "scipy.sparse", "spmatrix", "sparray"):
        raise ValueError(f"{name} is a sparse matrix. Pass {name}.toarray().")
    return Column(np.asarray(values))


def on_host(values: Any) -> Any:
    """A tensor, or a list of its elements, as an ndarray. Any other value is returned as it is."""
    if isinstance(values, (list, tuple)) and _are_single_tensors(values):
        values = sys.modules["torch"].stack(values)
    return _from_torch(values) if is_instance(values, "torch", "Tensor") else values


def take_rows(values: Any, keep: NDArray[np.bool_]) -> Any:
    """The rows where `keep` is set. A type that NumPy lacks stays in its own container."""
    if len(columns := frame_columns(values) or []) == 1:
        values = columns[0]
    # Rows pair by position, so the index can go.
    if is_instance(values, "pandas", "Series", "Index"):
        values = values.values if isinstance(values.dtype, np.dtype) else values.array
    if is_instance(values, "pandas.arrays", "ArrowExtensionArray"):
        values = values.__arrow_array__()
    if is_instance(values, "pyarrow", "Array", "ChunkedArray"):
        return _without_views(values).filter(sys.modules["pyarrow"].array(keep))
    if is_instance(values, "polars", "Series"):
        return values.filter(sys.modules["polars"].Series(keep))
    if is_instance(values, "pandas.api.extensions", "ExtensionArray"):
        return values[keep]
    data, nulls, _ = unpack(values, "a column")
    return data[keep] if nulls is None else np.ma.array(data, mask=nulls)[keep]


def _if_any(mask: Any) -> NDArray[np.bool_] | None:
    return np.asarray(mask) if mask.any() else None


def _from_pandas(array: Any, name: str, keep_codes: bool) -> Column:
    if is_instance(array, "pandas.arrays", "ArrowExtensionArray"):
        return _from_arrow(array.__arrow_array__(), name, keep_codes)
    if is_instance(array, "pandas", "Categorical"):
        nulls = _if_any(array.isna())
        if keep_codes or len(array.categories) == 0:
            return Column(array.codes, nulls, lambda rows: array.take(rows).tolist())
        categories = unpack(array.categories, name)
        if not isinstance(categories.data, np.ndarray):
            return Column(_without_views(categories.data).take(np.maximum(array.codes, 0)), nulls)
        return Column(categories.data[array.codes], nulls)
    if is_instance(array, "pandas.arrays", "IntegerArray", "FloatingArray", "BooleanArray"):
        # Naming the type keeps 64-bit integers from passing through floats.
        dtype = array.dtype.numpy_dtype
        return Column(array.to_numpy(dtype, na_value=dtype.type(0)), _if_any(array.isna()))
    return Column(np.asarray(array))


def _from_polars(series: Any, name: str, keep_codes: bool) -> Column:
    pl = sys.modules["polars"]
    dtype = series.dtype
    nulls = series.is_null().to_numpy() if series.null_count() else None
    if nulls is None and type(dtype) in (pl.Float64, pl.Float32, pl.Int64, pl.Int32, pl.Int8):
        return Column(series.to_numpy())  # The usual types skip the slower comparisons below.

    def pick(rows: list[int]) -> list[Any]:
        # One `gather` costs as much as some tens of single look-ups.
        return [series[row] for row in rows] if len(rows) < 50 else list(series.gather(rows))

    if dtype in (pl.Categorical, pl.Enum):
        if keep_codes:
            codes = series.to_physical()
            return Column((codes if nulls is None else codes.fill_null(0)).to_numpy(), nulls, pick)
        return Column(_text(series.cast(pl.String), "polars"), nulls, pick)
    if dtype in (pl.String, pl.Binary):
        return Column(_text(series, "polars"), nulls, pick)
    if dtype == pl.Datetime and dtype.time_zone is not None:
        return _zoned(series.to_numpy(), nulls, series.__getitem__)
    if dtype == pl.Decimal and dtype.scale > 0:
        floats = series.cast(pl.Float64)
        if (dtype.precision or 38) > 15 and floats.n_unique() != series.n_unique():
            raise ValueError(DECIMALS_MERGE.format(name=name))
        return Column(floats.to_numpy(), nulls)
    if dtype == pl.Decimal or str(dtype) in ("Int128", "UInt128"):
        narrow = series.cast(pl.Int64, strict=False)
        if narrow.null_count() != series.null_count():
            return Column(np.array(series.to_list(), dtype=object), nulls)
        return Column(narrow.fill_null(0).to_numpy(), nulls)
    if nulls is not None and (dtype.is_integer() or dtype == pl.Boolean):
        return Column(series.fill_null(strategy="zero").to_numpy(), nulls)
    return Column(series.to_numpy(), nulls)


def _from_arrow(array: Any, name: str, keep_codes: bool) -> Column:
    pa = sys.modules["pyarrow"]
    chunks = array if isinstance(array, pa.ChunkedArray) else pa.chunked_array([array])
    kind = chunks.type

    def pick(rows: list[int]) -> list[Any]:
        return [chunks[row].as_py() for row in rows]

    if pa.types.is_dictionary(kind):
        if not keep_codes or any(chunk.dictionary.null_count for chunk in chunks.chunks):
            return _from_arrow(_decoded(chunks), name, False)
        # The chunks' dictionaries together may outgrow the type of the codes.
        if chunks.num_chunks > 1:
            chunks = chunks.cast(pa.dictionary(pa.int32(), kind.value_type)).unify_dictionaries()
        indices = [chunk.indices for chunk in chunks.chunks]
        codes = _from_arrow(pa.chunked_array(indices, chunks.type.index_type), name, False)
        return codes._replace(pick=pick)
    nulls = chunks.is_null().to_numpy() if chunks.null_count else None
    if str(kind).removeprefix("large_").removesuffix("_view") in ("string", "binary"):
        return Column(_text(chunks, "pyarrow"), nulls, pick)
    if pa.types.is_timestamp(kind) and kind.tz is not None:
        return _zoned(chunks.to_numpy(), nulls, lambda row: chunks[row].as_py())
    if nulls is not None and (pa.types.is_integer(kind) or pa.types.is_boolean(kind)):
        return Column(chunks.fill_null(pa.scalar(0).cast(kind)).to_numpy(), nulls)
    return Column(chunks.to_numpy(), nulls)


def _decoded(chunks: Any) -> Any:
    """A dictionary column as its values."""
    pa = sys.modules["pyarrow"]
    if not chunks.num_chunks:
        return pa.chunked_array([], chunks.type.value_type)
    return pa.chunked_array(
        [_without_views(chunk.dictionary).take(chunk.indices) for chunk in chunks.chunks]
    )


def _without_views(array: Any) -> Any:
    """pyarrow can neither filter nor gather string and binary views."""
    kind = str(array.type)
    if kind not in ("string_view", "binary_view"):
        return array
    require("pyarrow", f"A column of {kind}")
    return array.cast(f"large_{kind.removesuffix('_view')}")


def _text(column: Any, library: str) -> Any:
    """The core reads text as an Arrow stream, which the oldest libraries cannot give."""
    if not hasattr(column, "__arrow_c_stream__"):
        require(library, "A column of text")
    return column


def _zoned(
    moments: NDArray[Any], nulls: NDArray[np.bool_] | None, local: Callable[[int], Any]
) -> Column:
    """Times that keep their zone as keys, so that a day starts at its own midnight."""

    def at(row: int) -> Any:
        if moments[row] != moments[row].astype("M8[us]"):  # Python's times stop at microseconds.
            return moments[row]
        moment = local(row)
        # Within one zone, Python would take the two halves of a repeated hour as equal.
        return moment.replace(tzinfo=timezone(moment.utcoffset()))

    return Column(moments, nulls, lambda rows: list(map(at, rows)))


def _are_single_tensors(values: Sequence[Any]) -> bool:
    """Whether these are one-element tensors of one type. Stacking two types could round some."""
    if not (values and is_instance(first := values[0], "torch", "Tensor") and first.numel() == 1):
        return False
    return all(
        isinstance(item, type(first)) and (item.dtype, item.shape) == (first.dtype, first.shape)
        for item in values
    )


def _from_torch(tensor: Any) -> NDArray[Any]:
    torch = sys.modules["torch"]
    host = tensor.detach().cpu()
    if host.is_floating_point() and host.dtype not in (torch.half, torch.float, torch.double):
        host = host.float()  # NumPy lacks bfloat16 and float8, which float32 holds exactly.
    return np.asarray(host.numpy(force=True))
