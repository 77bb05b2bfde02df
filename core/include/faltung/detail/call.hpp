// A call with its types erased: the line between the user's file and the compiled library.
#pragma once

#include <cstddef>
#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include <faltung/detail/executor.hpp>
#include <faltung/detail/model/cuboids.hpp>
#include <faltung/halo.hpp>
#include <faltung/options.hpp>
#include <faltung/tensor.hpp>

namespace faltung::detail {

enum class Operation { correlate, convolve };

struct FilterView {
  Form form = Form::dense;
  std::vector<TensorView> parts;        ///< the factors, or the one array of weights
  Indices bank_axes;                    ///< along which the leading indices of each part run
  std::vector<Allocation> temporaries;  ///< hold the values of parts that were sources
};

/// The functors that a call with sources, sinks or unusual types compiles in the user's file. A source or a sink stands
/// in for its side of the Operands, unless the Problem has that side staged. Only Form::copy has a staged input.
class Fusion : public Functors {
 public:
  /// Packs weights of type `other`: at once on the host, or else in order on the execution space.
  virtual void pack(const Packing& packing, void* packed, bool on_host) const = 0;

  /// Calls `use` with the two sides of a Problem of floating sums, on a host space.
  virtual void lend(const Problem& problem, const Operands& operands,
                    const std::function<void(const host::CuboidAccess&)>& use) const = 0;

  bool has_source = false;
  bool has_sink = false;
  /// The sizes of the Problem's sum and weight types, where these are `other`.
  int sum_bytes = 0;
  int weight_bytes = 0;

 protected:
  ~Fusion() = default;
};

/// What compiles them for an execution space. It is defined in core/kokkos.
template <class Exec>
struct FusionOn;

/// The arrays of one execution. A source's `type` is that of its functor's values.
struct Arrays {
  const TensorView& input;
  const TensorView& output;
  const Fusion* fusion = nullptr;

  bool has_source() const { return fusion != nullptr && fusion->has_source; }
  bool has_sink() const { return fusion != nullptr && fusion->has_sink; }
};

struct Call {
  Operation operation;
  Arrays arrays;
  const FilterView& filter;
  const Options& options;
};

FALTUNG_API Indices output_extents_of(Operation operation, const TensorView& input, const FilterView& filter,
                                      const Options& options);

FALTUNG_API void run_once(const Executor& executor, const Call& call);

/// Stores in `gradient` that of the dense weights of a call on `input`, whose output has the `cotangent`.
FALTUNG_API void sum_weight_gradient(const Executor& executor, Operation operation, const TensorView& input,
                                     const TensorView& cotangent, const TensorView& gradient, const Options& options);

/// What a Plan holds.
class PlanState;
FALTUNG_API std::shared_ptr<const PlanState> make_plan(const Executor& executor, const Call& call);

/// These throw for a null `plan`. A null `workspace` stands for the plan's own.
FALTUNG_API void run_plan(const PlanState* plan, const Executor& executor, const Arrays& arrays,
                          const TensorView* workspace);
FALTUNG_API std::shared_ptr<const PlanState> with_weights(const PlanState* plan, const Executor& executor,
                                                          const FilterView& filter);
FALTUNG_API std::size_t plan_workspace_bytes(const PlanState* plan);
FALTUNG_API Halo plan_halo(const PlanState* plan);
FALTUNG_API std::string describe_plan(const PlanState* plan);

}  // namespace faltung::detail
