"""Reductions by index, and compaction."""

from ._arguments import Accumulation, Reduce
from ._call import Call, options_of
from ._dispatch import compilable, dispatch
from ._operations import Operands, Table
from ._rows import VALUES, check_rows, read_mask
from ._view import Array

# Rows are moved unread, so any type passes as one of the same size.
TYPES_BY_SIZE = {1: "uint8", 2: "uint16", 4: "uint32", 8: "int64", 16: "complex128"}
MOVABLE = (*VALUES, "uint64", "float16", "bfloat16")


@compilable
def accumulate(
    index: Array | None,
    values: Array | None = None,
    *,
    bins: int | None = None,
    reduce: Reduce = "sum",
    index_base: int = 0,
    where: Array | None = None,
    out: Array | None = None,
    weights: Array | None = None,
    accumulation: Accumulation = "reproducible",
    skip_invalid: bool = False,
    threads: int | None = None,
) -> Array:
    """Reduces each row of values into the bin that its index names; no values gives int64 counts.

    An (N,) index with (N,) or (N, L) values gives (bins,) or (bins, L). An (N, F) index gives F
    such tables, along a first axis. With no index, the whole array is reduced, to () or (L,).
    The first bin has the index `index_base`, 0 or 1. `out` is combined into, not cleared.

    PyTorch and JAX can trace a call, and differentiate a sum.
    """
    table = Table(bins, reduce, index_base, accumulation, skip_invalid, threads)
    return dispatch(table, Operands(values, index, weights, where), out)


def compact(values: Array, mask: Array, *, threads: int | None = None) -> Array:
    """The rows of (N,) or (N, L) values where the (N,) mask is true, in order."""
    call = Call("values", values, MOVABLE)
    source = call.leader
    check_rows("values", source, columns="L")
    count, dtype = source.shape[0], TYPES_BY_SIZE[source.itemsize]
    selection = read_mask(call, "mask", mask, count)
    kept = call.allocate(source.shape, source.dtype)
    arrays = source.describe(1, dtype), kept.describe(1, dtype)
    report = call.run("silt_compact", count, selection, *arrays, options=options_of(threads))
    return call.framework.head(kept.array, report.used)
