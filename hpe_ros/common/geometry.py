"""Vector helpers over the last axis. NumPy's general versions cost several times more on small arrays."""

from dataclasses import dataclass
from functools import cache
from pathlib import Path

import numpy as np
from scipy.spatial.transform import Rotation

from hpe_ros.common.pose_files import read_pose_values

_EYE = np.eye(3)
_NEXT, _PREVIOUS = np.array([1, 2, 0]), np.array([2, 0, 1])


@cache
def _ones(count: int) -> np.ndarray:
    return np.ones(count, np.float32)  # which widens no other type


def dot(a: np.ndarray, b: np.ndarray) -> np.ndarray:
    return (a * b) @ _ones(a.shape[-1])


def length(vectors: np.ndarray) -> np.ndarray:
    return np.sqrt(dot(vectors, vectors))


def unit(vectors: np.ndarray) -> np.ndarray:
    """A zero vector stays zero."""
    return vectors / np.sqrt(dot(vectors, vectors) + 1e-20)[..., None]


def cross(a: np.ndarray, b: np.ndarray) -> np.ndarray:
    return a.take(_NEXT, -1) * b.take(_PREVIOUS, -1) - a.take(_PREVIOUS, -1) * b.take(_NEXT, -1)


def columns(x: np.ndarray, y: np.ndarray, z: np.ndarray) -> np.ndarray:
    """Matrices with these three columns."""
    return np.concatenate((x[..., None], y[..., None], z[..., None]), -1)


def level_part(vectors: np.ndarray, up: np.ndarray) -> np.ndarray:
    """What is left of vectors (..., 3) without their part along the unit vector `up`."""
    return vectors - (vectors @ up)[..., None] * up


def level_basis(up: np.ndarray) -> np.ndarray:
    """Two level axes and `up`, as columns. For z up it is the identity."""
    y = unit(cross(up, _EYE[0] if abs(up[0]) < 0.9 else _EYE[2]))
    return columns(cross(y, up), y, up)


def outer(vectors: np.ndarray) -> np.ndarray:
    """Each vector's outer product with itself."""
    return vectors[..., :, None] * vectors[..., None, :]


def ray_covariances(rays: np.ndarray, side_sigmas: np.ndarray, along_sigmas: np.ndarray) -> np.ndarray:
    """(N, 3, 3), from the sigmas (N,) across and along each ray (N, 3)."""
    side = (side_sigmas**2)[:, None, None]
    return side * _EYE + ((along_sigmas**2)[:, None, None] - side) * outer(unit(rays))


def _quaternion_products() -> np.ndarray:
    """(9, 16): the linear map from a rotation matrix to 4 q q^T - I, for its quaternion q. The table is Shepperd's."""
    (r00, r01, r02), (r10, r11, r12), (r20, r21, r22) = np.eye(9).reshape(3, 3, 9)
    products = [
        [r00 - r11 - r22, r01 + r10, r02 + r20, r21 - r12],
        [r01 + r10, r11 - r00 - r22, r12 + r21, r02 - r20],
        [r02 + r20, r12 + r21, r22 - r00 - r11, r10 - r01],
        [r21 - r12, r02 - r20, r10 - r01, r00 + r11 + r22],
    ]
    return np.reshape(products, (16, 9)).T


_QUATERNION_PRODUCTS = _quaternion_products()


def quaternions(rotations: np.ndarray) -> np.ndarray:
    """(..., 3, 3) matrices as (..., 4) quaternions in x, y, z, w order. SciPy's checks take six times as long."""
    products = (rotations.reshape(-1, 9) @ _QUATERNION_PRODUCTS).reshape(-1, 4, 4) + np.eye(4)
    # Each row is a multiple of q. The one with the largest diagonal is the best conditioned.
    largest = products.diagonal(0, 1, 2).argmax(1)
    return unit(products[np.arange(len(products)), largest]).reshape(*rotations.shape[:-2], 4)


@dataclass(frozen=True)
class Pose:
    """A child frame as its parent sees it: it takes points from the child to the parent."""

    rotation: np.ndarray  # (3, 3)
    translation: np.ndarray  # (3,) metres

    @staticmethod
    def identity() -> "Pose":
        return Pose(np.eye(3), np.zeros(3))

    @staticmethod
    def from_quaternion(translation: np.ndarray, xyzw: np.ndarray) -> "Pose":
        return Pose(Rotation.from_quat(xyzw).as_matrix(), np.asarray(translation, float))

    @staticmethod
    def from_file(path: str | Path) -> "Pose":
        """A camera's optical frame, from a file of `x y z qx qy qz qw` with z up and the floor at z = 0."""
        values = read_pose_values(Path(path).expanduser())
        return Pose.from_quaternion(values[:3], values[3:])

    def apply(self, points: np.ndarray) -> np.ndarray:
        """Points (..., 3) of the child frame, in the parent."""
        return points @ self.rotation.T + self.translation

    def inverse(self) -> "Pose":
        return Pose(self.rotation.T, -self.translation @ self.rotation)

    def __matmul__(self, child: "Pose") -> "Pose":
        return Pose(self.rotation @ child.rotation, self.apply(child.translation))
