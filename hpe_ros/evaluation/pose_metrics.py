"""Errors of matched poses, over the 12 limb joints: shoulders, elbows, wrists, hips, knees and ankles."""

import numpy as np

from hpe_ros.common.geometry import length
from hpe_ros.evaluation.scores import Scores

_SHOULDERS, _HIPS = slice(0, 2), slice(6, 8)
_PARTS = np.array([(0, 2), (1, 3), (2, 4), (3, 5), (6, 8), (7, 9), (8, 10), (9, 11)])
_HEAD_A_TRUNK = 0.4  # MPII's head size over the trunk's length, for labels that give no head
_AUC_LIMITS = np.linspace(0, 0.15, 31)


@np.errstate(divide="ignore", invalid="ignore")  # one labelled joint has no size, and is left out
def score_2d(scores: Scores, found: np.ndarray, true: np.ndarray, head_sizes: np.ndarray) -> None:
    """Poses are (N, 12, 2), with NaN for a joint that has no label. So is a head size that has none."""
    trunk = length(true[:, _SHOULDERS].mean(1) - true[:, _HIPS].mean(1))[:, None]
    misses = length(found - true)
    by_size = _known(misses / np.hypot(*(np.fmax.reduce(true, 1) - np.fmin.reduce(true, 1)).T)[:, None])
    by_head = _known(misses / np.where(np.isnan(head_sizes[:, None]), _HEAD_A_TRUNK * trunk, head_sizes[:, None]))
    if by_size.size and by_head.size:
        scores.add(
            pck_pct=100 * (by_size <= 0.1).mean(), pckh_pct=100 * (by_head <= 0.5).mean(), pcp_pct=_pcp(misses, true)
        )
        scores.add_share_curve("PCK", "2D error (share of the joints' diagonal)", by_size, 0.25)


def score_3d(scores: Scores, found: np.ndarray, true: np.ndarray) -> None:
    found, true = (pose - pose[:, _HIPS].mean(1, keepdims=True) for pose in (found, true))
    misses = length(found - true)
    scores.add(
        mpjpe_mm=1000 * misses.mean(),
        pa_mpjpe_mm=1000 * length(_procrustes(found, true) - true).mean(),
        pck150_pct=100 * (misses < 0.15).mean(),
        auc_pct=100 * (misses[..., None] < _AUC_LIMITS).mean(),
        pcp3d_pct=_pcp(misses, true),
    )
    scores.add_share_curve("3DPCK", "3D error (mm)", 1000 * misses, 300)


def _pcp(misses: np.ndarray, true: np.ndarray) -> float:
    """A limb is right when both its ends are within half its length."""
    shares = _known(misses[:, _PARTS].max(2) / (length(true[:, _PARTS[:, 0]] - true[:, _PARTS[:, 1]]) + 1e-9))
    return 100 * (shares <= 0.5).mean() if shares.size else np.nan


def _procrustes(found: np.ndarray, true: np.ndarray) -> np.ndarray:
    """`found` after the rotation, scale and shift that bring it closest to `true`."""
    centre = true.mean(1, keepdims=True)
    found, true = found - found.mean(1, keepdims=True), true - centre
    left, _, right = np.linalg.svd(found.swapaxes(1, 2) @ true)
    left[..., 2] *= np.linalg.det(left @ right)[:, None]  # no mirror images
    turned = found @ left @ right
    return turned * (turned * true).sum((1, 2), keepdims=True) / (turned**2).sum((1, 2), keepdims=True) + centre


def _known(values: np.ndarray) -> np.ndarray:
    return values[np.isfinite(values)]
