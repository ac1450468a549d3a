"""Fits the initial velocities of a particle-mesh simulation to a final density, by its gradient.

    python3 examples/particle_mesh.py [PARTICLES_AN_AXIS]

It needs JAX, and runs on its default device. Lengths are in cells.
"""

import sys
from collections.abc import Callable
from importlib import import_module
from typing import Any

import pysilt

jax: Any = import_module("jax")
jnp = jax.numpy
Array = Any
Deposit = Callable[[Array, int], Array]
Gather = Callable[[Array, Array], Array]
STEPS, DT = 3, 0.4


def deposit(positions: Array, n: int) -> Array:
    return pysilt.deposit(positions, cells=n, lower=0, upper=n, boundary="periodic")


def gather(field: Array, positions: Array) -> Array:
    return pysilt.gather(field, positions, lower=0, upper=len(field), boundary="periodic")


def gravity(density: Array) -> Array:
    """The acceleration on the mesh, from ∇²φ = density - 1 and central differences."""
    whole = 2 * jnp.pi * jnp.fft.fftfreq(len(density))
    k = jnp.ix_(whole, whole, whole[: len(density) // 2 + 1])
    k_squared = (k[0] ** 2 + k[1] ** 2 + k[2] ** 2).at[0, 0, 0].set(jnp.inf)
    phi = jnp.fft.irfftn(-jnp.fft.rfftn(density) / k_squared, density.shape)
    return jnp.stack([jnp.roll(phi, 1, a) - jnp.roll(phi, -1, a) for a in range(3)], -1) / 2


def final_density(velocities: Array, deposit: Deposit = deposit, gather: Gather = gather) -> Array:
    """Of particles that start on a lattice. The velocities are (n, n, n, 3)."""
    n = len(velocities)
    positions = jnp.indices((n, n, n)).reshape(3, -1).T + 0.5
    velocities = velocities.reshape(-1, 3)
    for _ in range(STEPS):
        positions += DT * velocities
        velocities += DT * gather(gravity(deposit(positions, n)), positions)
    return deposit(positions + DT * velocities, n)


def random_flow(n: int) -> Array:
    flow = gravity(jax.random.normal(jax.random.key(0), (n, n, n)))
    return 0.3 * flow / flow.std()


def main(n: int = 32) -> None:
    observed = final_density(random_flow(n))

    @jax.jit  # type: ignore[untyped-decorator]  # JAX is not typed here
    def descend(velocities: Array) -> tuple[Array, Array]:
        loss, gradient = jax.value_and_grad(lambda v: ((final_density(v) - observed) ** 2).sum())(
            velocities
        )
        return loss, velocities - 0.05 * gradient

    velocities = jnp.zeros((n, n, n, 3))
    for step in range(31):
        loss, velocities = descend(velocities)
        if step % 10 == 0:
            print(f"step {step}: the density is off by {(loss / n**3) ** 0.5:.3f}")


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
