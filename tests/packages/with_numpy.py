"""A new user's first call. The argument is the package's source, all of which must be installed."""

import sys
from pathlib import Path

import numpy as np

import tilednn

source, installed = Path(sys.argv[1]), Path(tilednn.__file__).parent
assert installed.is_relative_to(sys.prefix), installed
for pattern in ("*.py", "*.pyi", "*.log", "py.typed"):
    for path in source.rglob(pattern):
        assert (installed / path.relative_to(source)).is_file(), f"{path} is not in the package"

result = tilednn.conv(np.ones((1, 64, 28, 28), "f"), np.ones((64, 64, 3, 3), "f"), padding=1)
np.testing.assert_allclose(result[0, 0, :2, :2], [[256, 384], [384, 576]], rtol=1e-5)
print(f"tileDNN ran on NumPy {np.__version__}")
