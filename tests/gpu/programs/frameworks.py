"""Programs in other frameworks and libraries. Each named case prints digests of its results."""

import hashlib
import os
import sys

import numpy

RANDOM = numpy.random.default_rng(0)


def digest(name, array):
    print(name, hashlib.sha256(numpy.asarray(array).tobytes()).hexdigest()[:16], flush=True)


def matrix(side):
    return RANDOM.standard_normal((side, side), dtype=numpy.float32)


def jax_program():
    # Autotuning picks kernels by their times, and so would pick others under a tracer.
    os.environ.update(XLA_FLAGS="--xla_gpu_autotune_level=0", XLA_PYTHON_CLIENT_PREALLOCATE="false")
    import jax
    import jax.numpy as jnp

    def loss(weights, x):
        for layer in weights:
            x = jnp.tanh(x @ layer) + jnp.sort(x, axis=0) / 10
        return jax.lax.fori_loop(0, 3, lambda _, x: jnp.cumsum(x, 1) / 100 + jax.nn.softmax(x), x).var()

    @jax.jit
    def step(weights, x):
        return [w - g / 10 for w, g in zip(weights, jax.grad(loss)(weights, x), strict=True)]

    weights = [jnp.asarray(matrix(256)) / 16 for _ in range(3)]
    for seed in range(5):
        weights = step(weights, jax.random.normal(jax.random.key(seed), (256, 256)))
    digest("jax", weights[0])


def cupy_program():
    import cupy

    x = cupy.asarray(matrix(512))
    squares = cupy.ElementwiseKernel("T x", "T y", "y = x * x + 1", "squares")
    digest("elementwise", squares(x).sum(axis=0).get())
    digest("thrust", cupy.argsort(x.ravel()).get())
    digest("cub", cupy.cumsum((x * 100).astype(cupy.int32).ravel()).get())
    digest("curand", cupy.random.RandomState(1).standard_normal(1 << 16).get())


def libraries_program():
    import cupy
    from cupyx.scipy import sparse

    x = cupy.asarray(matrix(384))
    digest("cufft", cupy.fft.fft2(x).get())
    digest("cufft_prime", cupy.fft.rfft(x.ravel()[:10007].astype(cupy.float64)).get())
    # Whole numbers, because cuSPARSE may add in any order.
    whole = cupy.rint(x * 3)
    thin = sparse.csr_matrix(whole * (x > 1.5))
    digest(
        "cusparse", cupy.concatenate([thin @ whole[0], (thin @ whole).ravel(), (thin @ thin).toarray().ravel()]).get()
    )
    digest("cusolver_lu", cupy.linalg.solve(x, x[0]).get())
    digest("cusolver_qr", cupy.linalg.qr(x)[1].get())
    digest("cusolver_eigen", cupy.linalg.eigvalsh((x + x.T)[:128, :128].astype(cupy.float64)).get())


if __name__ == "__main__":
    for case in sys.argv[1:]:
        globals()[f"{case}_program"]()
