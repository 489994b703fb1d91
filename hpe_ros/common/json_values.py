"""Values of a JSON file that a spreadsheet or a script may have saved as text. Each raises ValueError."""

from typing import Any

import numpy as np

_FLAGS = {"true": True, "yes": True, "false": False, "no": False, "": False, "none": False}


def identifier(value: Any) -> int | str:
    """7, 7.0 and "7" are the same id."""
    if not isinstance(value, int | float | str) or value != value:
        raise ValueError(f"an id must be a number or a name, not {value!r:.40}")
    text = str(value).strip().removesuffix(".0")
    return int(text) if text.removeprefix("-").isdecimal() else text


def flag(value: Any, name: str) -> bool:
    """Python alone would take "0" and "false" for true."""
    text = str(value).strip().lower()
    return _FLAGS[text] if text in _FLAGS else bool(numbers(value, name, ()))


def numbers(value: Any, name: str, shape: tuple[int, ...], gaps: bool = False) -> np.ndarray:
    """Finite numbers of this shape, flat or nested. With `gaps`, some may be null or NaN."""
    count = int(np.prod(shape))
    wanted = f"{name} must be {count} finite numbers" if shape else f"{name} must be a finite number"
    try:
        values = np.array(value, float)
    except (TypeError, ValueError, OverflowError):
        raise ValueError(f"{wanted}, with decimal points, not {value!r:.60}") from None
    if values.shape not in (shape, (count,)) or not (np.isfinite(values) | (gaps & np.isnan(values))).all():
        raise ValueError(f"{wanted}, not {value!r:.60}")
    return values.reshape(shape)
