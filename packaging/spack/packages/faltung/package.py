"""Untested: no Spack has run this recipe."""

from pathlib import Path

from spack.package import conflicts, depends_on, extends, license, run_after, variant, version
from spack_repo.builtin.build_systems.cmake import CMakePackage
from spack_repo.builtin.build_systems.cuda import CudaPackage
from spack_repo.builtin.build_systems.rocm import ROCmPackage


class Faltung(CMakePackage, CudaPackage, ROCmPackage):  # type: ignore[misc]
    """Convolves tensors of any rank along any axes, and fuses whole steps, on CPUs and GPUs."""

    git = Path(__file__).resolve().parents[4].as_uri()  # the checkout that holds this recipe

    license("BSD-3-Clause")
    version("main", branch="main")

    variant("kokkos", default=True, description="Take Kokkos Views, spaces and functors")
    variant("mpi", default=False, description="Build distributed plans")
    variant("fortran", default=False, description="Build the Fortran module")
    variant("python", default=False, description="Build the Python package")
    variant("shared", default=False, description="Build shared libraries")

    conflicts("+cuda", when="+rocm", msg="a build has one GPU back end")

    depends_on("c", type="build")
    depends_on("cxx", type="build")
    depends_on("fortran", type="build", when="+fortran")
    depends_on("cmake@3.25:", type="build")
    depends_on("cuda@12:", when="+cuda")
    depends_on("hip@5.2:", when="+rocm")
    depends_on("mpi", when="+mpi")
    depends_on("kokkos@3.4:", when="+kokkos")
    depends_on("kokkos+shared", when="+kokkos+shared")
    # A Kokkos for the host goes with any back end, and one for a GPU only with its own.
    depends_on("kokkos~cuda", when="+kokkos~cuda")
    depends_on("kokkos~rocm", when="+kokkos~rocm")

    extends("python", when="+python")
    depends_on("python@3.11:", when="+python")
    for tool in ("py-nanobind", "py-pip", "py-scikit-build-core"):
        depends_on(tool, type="build", when="+python")
    depends_on("py-numpy", type="run", when="+python")
    depends_on("py-mpi4py", type="run", when="+python+mpi")

    def options(self) -> dict[str, str]:
        """Those that the libraries and the Python package share."""
        spec = self.spec
        options = {"FALTUNG_BACKEND": "CUDA" if "+cuda" in spec else "HIP" if "+rocm" in spec else "HOST"}
        options["FALTUNG_MPI"] = "ON" if "+mpi" in spec else "OFF"
        for option, own in (("FALTUNG_CUDA_ARCHITECTURES", "cuda_arch"), ("GPU_TARGETS", "amdgpu_target")):
            if own in spec.variants and f"{own}=none" not in spec:
                options[option] = ";".join(spec.variants[own].value)
        return options

    def cmake_args(self) -> list[str]:
        return [
            *(self.define(option, value) for option, value in self.options().items()),
            *(self.define(f"FALTUNG_BUILD_{part}", False) for part in ("TESTS", "EXAMPLES", "BENCHMARKS")),
            self.define_from_variant("FALTUNG_KOKKOS", "kokkos"),
            self.define_from_variant("FALTUNG_FORTRAN", "fortran"),
            self.define_from_variant("BUILD_SHARED_LIBS", "shared"),
        ]

    @run_after("install", when="+python")  # type: ignore[untyped-decorator]
    def install_python(self) -> None:
        settings = [f"--config-settings=cmake.define.{option}={value}" for option, value in self.options().items()]
        flags = ["--no-deps", "--no-build-isolation", f"--prefix={self.prefix}"]
        self.spec["python"].command("-m", "pip", "install", *flags, *settings, self.stage.source_path)
