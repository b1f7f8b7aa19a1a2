"""A wave passes through two slits. This is plain NumPy, and knows nothing of tinycuda.

python examples/waves.py
python -m tinycuda run examples/waves.py
"""

import argparse

import numpy as np

parser = argparse.ArgumentParser(description="A wave passes through two slits.")
parser.add_argument("--size", type=int, default=1024, help="cells along each side")
parser.add_argument("--steps", type=int, default=1000)
options = parser.parse_args()

y, x = np.meshgrid(*[np.linspace(0, 1, options.size)] * 2, indexing="ij")
is_wall = (abs(x - 0.3) < 0.005) & (abs(abs(y - 0.5) - 0.08) > 0.02)
stiffness = np.where(is_wall, 0, 0.45)[1:-1, 1:-1]
height = np.exp(-(((x - 0.2) / 0.01) ** 2)) * np.sin(np.pi * y)
before = height.copy()


def step(height, before):
    centre = height[1:-1, 1:-1]
    around = height[2:, 1:-1] + height[:-2, 1:-1] + height[1:-1, 2:] + height[1:-1, :-2]
    before[1:-1, 1:-1] = 2 * centre - before[1:-1, 1:-1] + stiffness * (around - 4 * centre)
    return before, height


for _ in range(options.steps):
    height, before = step(height, before)

energy = height**2
print(f"{energy[x > 0.31].sum() / energy.sum():.4%} of the wave is beyond the wall:")
rows, columns = options.size // 16, options.size // 64
picture = energy[: 16 * rows, : 64 * columns].reshape(16, rows, 64, columns).mean((1, 3)) ** 0.25
for shades in (picture / picture.max() * 9).astype(int):
    print("".join(" .:-=+*#%@"[shade] for shade in shades))
