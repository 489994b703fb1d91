"""PCK, PCKh, PCP, MPJPE, PA-MPJPE, 3DPCK and its AUC, for matched poses.

All are over the 12 limb joints: shoulders, elbows, wrists, hips, knees and ankles.
"""

import numpy as np

from hpe_ros.common.geometry import length
from hpe_ros.evaluation.scores import Scores

_SHOULDERS = slice(0, 2)
_HIPS = slice(6, 8)
_PARTS = np.array([(0, 2), (1, 3), (2, 4), (3, 5), (6, 8), (7, 9), (8, 10), (9, 11)])  # the ends of each limb bone
_HEAD_PER_TRUNK = 0.4  # MPII's head size over the trunk's length, for labels that give no head

# The error up to which each metric counts a joint as correct.
_PCK_THRESHOLD = 0.1  # of the diagonal of the box around the joints
_PCKH_THRESHOLD = 0.5  # of the head's size
_PCP_THRESHOLD = 0.5  # of the bone's length
_PCK_3D_THRESHOLD = 0.15  # metres
_AUC_THRESHOLDS = np.linspace(0, _PCK_3D_THRESHOLD, 31)


@np.errstate(divide="ignore", invalid="ignore")  # one labelled joint has no size, and is left out
def score_2d(scores: Scores, found: np.ndarray, true: np.ndarray, head_sizes: np.ndarray) -> None:
    """Adds PCK, PCKh and PCP. Poses are (N, 12, 2) and head sizes (N,), in pixels, with NaN where unlabelled."""
    errors = length(found - true)
    extents = np.fmax.reduce(true, 1) - np.fmin.reduce(true, 1)
    diagonals = np.hypot(extents[:, 0], extents[:, 1])
    trunks = length(true[:, _SHOULDERS].mean(1) - true[:, _HIPS].mean(1))
    heads = np.where(np.isnan(head_sizes), _HEAD_PER_TRUNK * trunks, head_sizes)
    per_diagonal = _finite(errors / diagonals[:, None])
    per_head = _finite(errors / heads[:, None])
    if per_diagonal.size and per_head.size:
        scores.add(
            pck_pct=100 * (per_diagonal <= _PCK_THRESHOLD).mean(),
            pckh_pct=100 * (per_head <= _PCKH_THRESHOLD).mean(),
            pcp_pct=_pcp(errors, true),
        )
        scores.add_cumulative_curve("PCK", "2D error (share of the joints' diagonal)", per_diagonal, x_max=0.25)


def score_3d(scores: Scores, found: np.ndarray, true: np.ndarray) -> None:
    """Adds MPJPE, PA-MPJPE, 3DPCK, AUC and PCP, with the mid-hips aligned. Poses are (N, 12, 3), in metres."""
    found = found - found[:, _HIPS].mean(1, keepdims=True)
    true = true - true[:, _HIPS].mean(1, keepdims=True)
    errors = length(found - true)
    scores.add(
        mpjpe_mm=1000 * errors.mean(),
        pa_mpjpe_mm=1000 * length(_procrustes(found, true) - true).mean(),
        pck150_pct=100 * (errors < _PCK_3D_THRESHOLD).mean(),
        auc_pct=100 * (errors[..., None] < _AUC_THRESHOLDS).mean(),
        pcp3d_pct=_pcp(errors, true),
    )
    scores.add_cumulative_curve("3DPCK", "3D error (mm)", 1000 * errors, x_max=300)


def _pcp(errors: np.ndarray, true: np.ndarray) -> float:
    """Percentage of correct parts, in its strict form: both ends of a bone must be close."""
    bone_lengths = length(true[:, _PARTS[:, 0]] - true[:, _PARTS[:, 1]])
    per_bone = _finite(errors[:, _PARTS].max(2) / (bone_lengths + 1e-9))
    return 100 * (per_bone <= _PCP_THRESHOLD).mean() if per_bone.size else np.nan


def _procrustes(found: np.ndarray, true: np.ndarray) -> np.ndarray:
    """Procrustes alignment: `found` after the rotation, scale and shift that bring it closest to `true`."""
    centre = true.mean(1, keepdims=True)
    true = true - centre
    found = found - found.mean(1, keepdims=True)
    u, _, vt = np.linalg.svd(found.swapaxes(1, 2) @ true)
    u[..., 2] *= np.linalg.det(u @ vt)[:, None]  # Kabsch's correction, which rules out a reflection
    rotated = found @ u @ vt
    scale = (rotated * true).sum((1, 2), keepdims=True) / (rotated**2).sum((1, 2), keepdims=True)
    return scale * rotated + centre


def _finite(values: np.ndarray) -> np.ndarray:
    return values[np.isfinite(values)]
