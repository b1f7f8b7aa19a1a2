"""A small program of each family of operators. Each takes MATRIX as a tensor."""

import pickle

import numpy as np

import tinycuda as tc
from tinycuda._common.trees import flatten

N = 48
# Whole numbers, so that even atomic sums are exact. It is positive definite.
MATRIX = (np.add.outer(np.arange(N), np.arange(N)) % 5 + 200 * np.eye(N)).astype(np.float32)


def in_place(x):
    y = x.copy()
    y[1:] += y[:-1]
    y *= y.T
    return y


def scatter(x):
    y, rows = x.copy(), x[0].astype(tc.int64) % 7
    tc.add_at(y, rows, x)
    y[rows, [3]] = x[1]
    y[x > 3] = 0
    return y


def long_rows(x):
    """Long enough for a GPU to need working memory."""
    y = tc.tile(x.ravel(), 64)
    return y.sum(), y.argmax(), y.cumsum(), tc.argsort(y), tc.top_k(y, 5), y.reshape(-1, 2).sum(0)


def sparse(x):
    a = tc.sparse.csr_array(x)
    return a @ x[0], a.T @ x, a.toarray()


def random(x):
    rng, on = tc.random.default_rng(0), {"device": x.device}
    return rng.normal(x), rng.integers(9, size=9, **on), rng.permutation(x), rng.choice(x[0], 3)


def images(x):
    y = x.reshape(1, 16, 12, 12)
    y = tc.nn.conv2d(y.astype(tc.float16), y[..., :3, :3].astype(tc.float16) / 256)
    return tc.nn.max_pool2d(y, 2), tc.nn.avg_pool2d(y, 2)


def attention(x):
    y = (x / 256).astype(tc.float16).reshape(1, 2, 18, 64)
    return [tc.nn.scaled_dot_product_attention(query, y, y) for query in (y, y[:, :, :1])]


def low_precision(x):
    y = tc.nn.quantize(x, tc.int8, 2.0)
    return tc.nn.scaled_matmul(y, y.T, 2.0, 2.0, out_dtype=tc.float32)


def loss(w, x):
    y = tc.nn.gelu(tc.nn.layer_norm(tc.nn.linear(x, w, w[0]), (N,)))
    return tc.nn.cross_entropy(y[::2], tc.arange(N // 2, device=x.device))


def optimise(x):
    params = {"w": x.copy(), "b": x[0].copy()}
    for optimiser in (tc.optim.SGD(params, momentum=0.5), tc.optim.AdamW(params)):
        optimiser.step({"w": x, "b": x[1]})
    return params


def replay(x):
    step = tc.graph(lambda y: (y * 2 + 1).cumsum(0) % 7)
    for _ in range(5):
        x = step(x)
        tc.fusion.wait()
    return x


@tc.kernel
def add_transposed(x, out):
    i, j = tc.index()
    out[i, j] += x[j, i]


def own_kernel(x):
    out = x * 2
    add_transposed[4, 4](x + 1, out)
    return out


PROGRAMS = {
    "maps": lambda x: tc.where(x > 2, tc.exp(-x) * x[0], x.astype(tc.int8) + 1),
    "in place": in_place,
    "reductions": lambda x: ((x * x).sum(0), x.var(1), x.argmin(), tc.softmax(x + 1)),
    "assembling": lambda x: (tc.concat([x, x + 1]), x.T.reshape(-1), tc.pad(x, 1), tc.roll(x, 1)),
    "transfers": lambda x: (tc.asarray([x[0], [1] * N]), x.T.cpu(), pickle.loads(pickle.dumps(x))),
    "gather": lambda x: (x[[1, 0], ::2], x[x > 3], tc.repeat(x, 2), tc.nonzero(x)),
    "scatter": scatter,
    "sorting": lambda x: (tc.sort(x, axis=0), tc.unique_counts(x), tc.searchsorted(x[0, 5:10], x)),
    "statistics": lambda x: (tc.median(x), tc.bincount(x[0].astype(int))),
    "long rows": long_rows,
    "products": lambda x: (x @ x[:, ::2], x.astype(int) @ x.astype(int), tc.einsum("ij,kj", x, x)),
    "equations": lambda x: (tc.linalg.solve(x, x[0]), tc.linalg.inv(x[:4, :4]), tc.linalg.det(x)),
    "factors": lambda x: (tc.linalg.cholesky(x), tc.linalg.qr(x), tc.linalg.eigh(x[:8, :8])),
    "svd": lambda x: tc.linalg.svd(x[:8, :6]),
    "fft": lambda x: (tc.fft.irfft2(tc.fft.rfft2(x)), tc.fft.fft(x, 50, axis=0)),
    "sparse": sparse,
    "random": random,
    "images": images,
    "attention": attention,
    "low precision": low_precision,
    "grad": lambda x: tc.value_and_grad(loss)(x, x),
    "optim": optimise,
    "graph": replay,
    "kernel": own_kernel,
}


def read(results):
    return [(y.shape, y.dtype, y.numpy().tobytes()) for y in flatten(results)[0]]
