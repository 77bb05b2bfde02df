"""MPI is optional."""

import importlib
import subprocess
import sys

import pytest

import faltung


def test_the_package_works_where_mpi4py_cannot_be_imported():
    program = "import sys; sys.modules['mpi4py'] = None; import faltung; print(faltung.correlate([1, 2], [3]))"
    assert subprocess.run([sys.executable, "-c", program], capture_output=True, text=True).stdout == "[3 6]\n"


def test_a_build_without_mpi_says_so(monkeypatch):
    monkeypatch.delattr(faltung._native, "MpiPlan", raising=False)
    monkeypatch.delitem(sys.modules, "faltung.mpi", raising=False)
    with pytest.raises(ImportError, match="FALTUNG_MPI=ON"):
        importlib.import_module("faltung.mpi")
