// Transport::gpu_aware. The functions here stand before the MPI's, to give its answer and to watch its calls.
#include <gmock/gmock.h>

#include "mpi/blocks.hpp"
#include "runtime/application.hpp"

namespace {

bool claims_gpus = false;
std::vector<std::intptr_t> contexts;

/// An MPI that only claims to take a GPU's addresses must not be given them.
template <class Call>
int unless_pretending(const Call& call) {
  if (!claims_gpus) return call();
  contexts.push_back(faltung::test::application::current());
  return MPI_SUCCESS;
}

}  // namespace

extern "C" {

int MPIX_Query_cuda_support() { return claims_gpus; }
int MPIX_Query_hip_support() { return claims_gpus; }
int MPIX_Query_rocm_support() { return claims_gpus; }

int MPI_Startall(int count, MPI_Request array_of_requests[]) {
  return unless_pretending([&] { return PMPI_Startall(count, array_of_requests); });
}

int MPI_Waitall(int count, MPI_Request array_of_requests[], MPI_Status* array_of_statuses) {
  return unless_pretending([&] { return PMPI_Waitall(count, array_of_requests, array_of_statuses); });
}

}  // extern "C"

namespace faltung::test {
namespace {

using testing::HasSubstr;

class GpuTransport : public testing::Test {
 protected:
  void SetUp() override {
    if (Device::gpu_count() == 0) GTEST_SKIP() << Device::no_gpu_reason();
    if (world_size() == 1) GTEST_SKIP() << "one rank sends no messages";
    target = stream_target(true).open();
  }

  void TearDown() override { claims_gpus = false; }

  DistributedPlan run(const Staged& staged) {
    DistributedPlan plan =
        plan_on(line.grid, target->stream(), staged, staged.output.view(), mpi::Transport::gpu_aware);
    plan.run(target->stream(), staged.input.view(), staged.output.view());
    return plan;
  }

  const Case ones{.input = Array(Type::float32, {12, 40}, 1),
                  .weights = {Array(Type::float32, {5, 5}, 1)},
                  .options = {.boundary = Boundary::wrap}};
  std::unique_ptr<Target> target;
  Ranks line{{world_size()}};
};

TEST_F(GpuTransport, GoesThroughTheHostIfMpiIsNotGpuAware) {
  const Staged staged(*target, ones);
  EXPECT_THAT(run(staged).description, HasSubstr("transport: pinned host memory, since MPI says"));
  EXPECT_EQ(difference(staged.output.read(), Array(Type::float32, {12, 40}, 25)), "");
}

TEST_F(GpuTransport, CallsAGpuAwareMpiWithTheDeviceCurrent) {
  const Staged staged(*target, ones);
  claims_gpus = true;
  contexts.clear();
  EXPECT_THAT(run(staged).description, HasSubstr("transport: direct"));
  const DeviceScope scope(target->stream().device());
  EXPECT_EQ(contexts, std::vector(2, application::current()));
}

}  // namespace
}  // namespace faltung::test
