// A vendor's library on the same stream as the convolutions.
#include <cublas_v2.h>

#include "backends/modules/shared_library.hpp"

#include <faltung/faltung.hpp>

#include "contract.hpp"

namespace faltung::test {
namespace {

FALTUNG_ON_GPU(VendorLibraries);

TEST_P(VendorLibraries, AMatrixProductRunsBetweenTwoConvolutions) {
  // Loaded here, since the library is too large to map for every other test.
  const std::string name = "libcublas.so." + std::to_string(CUBLAS_VER_MAJOR);
  detail::SharedLibrary library({name, FALTUNG_TOOLKIT_LIBRARY_DIR "/" + name});
  decltype(&cublasCreate_v2) create = nullptr;
  decltype(&cublasDestroy_v2) destroy = nullptr;
  decltype(&cublasSetStream_v2) set_stream = nullptr;
  decltype(&cublasDgemm_v2) multiply = nullptr;
  library.require(create, "cublasCreate_v2");
  library.require(destroy, "cublasDestroy_v2");
  library.require(set_stream, "cublasSetStream_v2");
  library.require(multiply, "cublasDgemm_v2");
  if (!library.problem().empty()) GTEST_SKIP() << library.problem();

  constexpr int n = 96;
  const Stream stream(device);
  const DeviceScope scope(device);
  cublasHandle_t handle = nullptr;
  ASSERT_EQ(create(&handle), CUBLAS_STATUS_SUCCESS);
  ASSERT_EQ(set_stream(handle, static_cast<cudaStream_t>(stream.native_handle())), CUBLAS_STATUS_SUCCESS);

  const double taps[] = {1, 2}, one = 1, zero = 0;
  const Options along_rows{.axes = 1, .boundary = Boundary::wrap};
  const Buffer<double> x(stream, n * n), y(stream, n * n), z(stream, n * n);
  std::vector<double> values(n * n);
  // The second round finds every kernel loaded, so only the stream's order can make it right.
  for (const double sample : {1.0, 2.0}) {
    values.assign(n * n, sample);
    stream.copy(x, values).then([] { std::this_thread::sleep_for(std::chrono::milliseconds(20)); });
    correlate(stream, tensor(x, {n, n}), tensor(taps, {2}), tensor(y, {n, n}), along_rows);
    {
      const Use reads(stream, y, Access::read), writes(stream, z, Access::write);
      EXPECT_EQ(multiply(handle, CUBLAS_OP_N, CUBLAS_OP_N, n, n, n, &one, y.data(), n, y.data(), n, &zero, z.data(), n),
                CUBLAS_STATUS_SUCCESS);
    }
    correlate(stream, tensor(z, {n, n}), tensor(taps, {2}), tensor(x, {n, n}), along_rows);
    copy(values, x);
    EXPECT_EQ(values, std::vector(n * n, 3 * n * (3 * sample) * (3 * sample)));
  }
  EXPECT_EQ(destroy(handle), CUBLAS_STATUS_SUCCESS);
}

}  // namespace
}  // namespace faltung::test
