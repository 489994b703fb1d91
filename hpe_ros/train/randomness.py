"""Random values and processes for a batch of sequences."""

import numpy as np


class Randomness:
    """Draws float32 arrays shaped (B, 1, ...) for a value per sequence, or (B, T, ...) for one per frame."""

    def __init__(self, rng: np.random.Generator, times: np.ndarray) -> None:
        """`times` (B, T) are the frames' times in seconds."""
        self.rng = rng
        self.times = times.astype(np.float32)
        self.count, self.steps = times.shape

    def uniform(self, low: float, high: float, *shape: int) -> np.ndarray:
        return low + (high - low) * self.rng.random((self.count, 1, *shape), np.float32)

    def log_uniform(self, low: float, high: float, *shape: int) -> np.ndarray:
        return low * (high / low) ** self.uniform(0, 1, *shape)

    def normal(self, *shape: int) -> np.ndarray:
        """Unit normal values that hold for a whole sequence."""
        return self.rng.standard_normal((self.count, 1, *shape), np.float32)

    def chance(self, probability: float, *shape: int) -> np.ndarray:
        return self.uniform(0, 1, *shape) < probability

    def white(self, *shape: int) -> np.ndarray:
        """Unit normal noise that is new in each frame."""
        return self.rng.standard_normal((self.count, self.steps, *shape), np.float32)

    def drift(self, shortest: float, longest: float, *shape: int) -> np.ndarray:
        """An Ornstein-Uhlenbeck process of unit variance, with a time constant drawn from this range of seconds."""
        noise = self.white(*shape)
        kept = np.exp(-np.diff(self.times) / self.log_uniform(shortest, longest))
        kept = np.expand_dims(kept, tuple(range(2, noise.ndim)))
        noise[:, 1:] *= np.sqrt(1 - kept**2)
        for step in range(1, self.steps):
            noise[:, step] += kept[:, step - 1] * noise[:, step - 1]
        return noise
