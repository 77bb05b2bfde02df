"""usage: twin.py PROGRAM SAMPLE

Runs the README's Python SAMPLE on the arrays that its C++ twin had in the test PROGRAM, and compares the results.
"""

import json
import subprocess
import sys
import tempfile
from pathlib import Path

import numpy

SKIPPED = 77


def record_of_the_cpp_twin(program):
    with tempfile.TemporaryDirectory() as folder:
        report = Path(folder) / "report.json"
        subprocess.run([program, "--gtest_filter=*.Readme", f"--gtest_output=json:{report}"], check=False)
        (suite,) = json.loads(report.read_text(encoding="utf-8"))["testsuites"]
    (test,) = suite["testsuite"]
    return test


def array_of(text):
    extents, values = text.split(":")
    return numpy.array(values.split(), dtype=float).reshape([int(extent) for extent in extents.split()])


def main(program, sample):
    record = record_of_the_cpp_twin(program)
    if record["result"] == "SKIPPED":
        return SKIPPED
    names = {name: array_of(record[name]) for name in ("u", "g")}
    exec(Path(sample).read_text(encoding="utf-8"), names)
    numpy.testing.assert_allclose(names["v"], array_of(record["v"]), rtol=1e-12, atol=1e-10)
    return 0


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]))
