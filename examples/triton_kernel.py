"""Runs a Triton kernel on tinycuda's tensors, in place. Needs a GPU, Triton and PyTorch.

Triton asks an argument only for its `data_ptr()` and `dtype`. It launches on PyTorch's current
stream, by default the same as tinycuda's, so the two libraries' work stays in order.
"""

import sys

import triton
import triton.language as tl

import tinycuda as tc


@triton.jit
def softmax_rows(x, row_stride, columns, BLOCK: tl.constexpr):
    column = tl.arange(0, BLOCK)
    row, inside = x + tl.program_id(0) * row_stride + column, column < columns
    values = tl.load(row, mask=inside, other=-float("inf"))
    weights = tl.exp(values - tl.max(values, axis=0))
    tl.store(row, weights / tl.sum(weights, axis=0), mask=inside)


def softmax_in_place(x: tc.Tensor) -> None:
    """For a matrix whose rows are contiguous."""
    rows, columns = x.shape
    row_stride = x.strides[0] // x.itemsize  # Triton counts elements
    softmax_rows[(rows,)](x, row_stride, columns, BLOCK=triton.next_power_of_2(columns))


def main() -> None:
    table = tc.random.default_rng(0).standard_normal((4096, 1024), tc.float32, device="cuda") * 3
    expected = tc.concat([tc.softmax(table[:, :1000]), table[:, 1000:]], axis=1)
    softmax_in_place(table[:, :1000])  # a view: the table changes only if nothing is copied
    error = tc.abs(table - expected).max().item()
    if not error < 1e-5:
        sys.exit(f"Triton's result is off by {error}.")
    print(f"Triton's softmax on {table.device} agrees with tc.softmax to {error:.1e}.")


if __name__ == "__main__":
    main()
