"""How sure a pairing is, from the pairings that differ from it by one exchange."""

import numpy as np

_MOST_LOG_ODDS = 30.0


def rival_odds(gains: np.ndarray, rows: np.ndarray, columns: np.ndarray) -> np.ndarray:
    """For each pair, the odds that its row belongs with another column.

    `gains` are the log odds of each pair against leaving both alone. The row that loses its column to a rival takes
    the rival's, or none.
    """
    pairs = np.arange(len(rows))
    own = gains[rows, columns]
    rivals = gains[rows] - own[:, None]
    rivals[:, columns] += np.maximum(gains[rows[:, None], columns].T, 0) - own
    rivals[pairs, columns] = -np.inf
    return np.asarray(np.exp(np.minimum(rivals, _MOST_LOG_ODDS)).sum(1))
