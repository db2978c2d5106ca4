"""A vector as it is stored: a signed byte for each dimension. Only its direction counts."""

import numpy as np
from numpy.typing import ArrayLike


def quantized(vector: ArrayLike) -> bytes:
    values = np.asarray(vector, np.float32)
    return bytes(np.round(values * (127 / (np.abs(values).max() or 1))).astype(np.int8).data)
