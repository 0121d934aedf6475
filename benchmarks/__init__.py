"""Scripts that print figures. Run each from the repository's root, as `python -m benchmarks.NAME`."""

import os

for _variable in ("OPENBLAS_NUM_THREADS", "OMP_NUM_THREADS"):  # read when NumPy is imported
    os.environ.setdefault(_variable, "1")
