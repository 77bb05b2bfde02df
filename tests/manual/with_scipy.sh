#!/bin/sh
# Runs its arguments with a Python that has SciPy, or exits with 77, which CTest takes for a skip. The system's Python
# is tried too, because a virtual environment may hide it.
for python in python3 /usr/bin/python3; do
  if "$python" -c 'import scipy.ndimage' 2>/dev/null; then exec "$python" "$@"; fi
done
echo "skipped: python3 has no SciPy"
exit 77
