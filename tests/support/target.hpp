// The places where a call can run, behind one interface that needs neither Kokkos nor templates.
#pragma once

#include <functional>
#include <memory>
#include <string>
#include <vector>

#include <faltung/detail/step.hpp>
#include <faltung/runtime/stream.hpp>
#include <faltung/tensor.hpp>

#include "support/case.hpp"

namespace faltung {
class LoopPlan;
class StepPlan;
}  // namespace faltung

namespace faltung::test {

/// The library takes this wherever it takes a tensor.
using View = detail::TensorView;

View view_of(void* data, Type type, const Indices& extents, const Indices& strides);

struct Filter {
  std::vector<View> parts = {};
  Form form = Form::dense;
  Index bank_axis = 0;
  Indices bank_axes = {};
};

/// Calls `faltung::output_extents`.
Indices library_extents(const View& input, const Filter& filter, const Options& options);

/// Holds a `Plan<>`.
class AnyPlan {
 public:
  virtual ~AnyPlan() = default;
  virtual std::size_t workspace_bytes() const = 0;
  virtual std::string describe() const = 0;
};

class Target;

/// An engine on a Stream or on an execution space.
struct TargetKind {
  std::string name;
  bool on_gpu = false;
  bool is_stream = false;
  Engine engine = Engine::native;
  Specialize specialize = Specialize::never;
  std::unique_ptr<Target> (*make)(const TargetKind&) = nullptr;

  /// Whether its sums are fused multiply-adds, and so have the bits of the reference.
  bool has_reproducible_bits() const;

  /// Why it cannot run on this machine; empty if it can.
  std::string absence() const;

  /// A Stream target gets a Stream of its own, and needs no Kokkos. The others initialise Kokkos if nobody has.
  std::unique_ptr<Target> open() const { return make(*this); }
};

/// All targets of this build, and the GPU's Streams even if it has no GPU back end.
const std::vector<TargetKind>& all_targets();

/// Initialises Kokkos unless that is done, and finalises it if it was initialised.
void start_kokkos();
void stop_kokkos();

/// Calls the public interface. It sets `engine` and `specialize` to its own, and `method` to direct, where the options
/// leave them automatic.
class Target {
 public:
  virtual ~Target() = default;

  /// Otherwise Method::automatic means direct sums, whose bits the reference has.
  bool chooses_methods = false;

  const TargetKind& kind() const { return kind_; }

  /// The Stream that a Stream target runs on. The others have one on the same device, for copies.
  StreamRef stream() const { return stream_; }

  virtual void call(Op op, const View& input, const Filter& filter, const View& output, const Options& options) = 0;
  virtual std::unique_ptr<AnyPlan> plan(Op op, const View& input, const Filter& filter, const View& output,
                                        const Options& options) = 0;
  virtual void run(const AnyPlan& plan, const View& input, const View& output) = 0;
  virtual void run(const AnyPlan& plan, const View& input, const View& output, const View& workspace) = 0;
  virtual void set_weights(AnyPlan& plan, const Filter& filter) = 0;
  virtual void weight_gradient(const View& input, const View& cotangent, const View& gradient,
                               const Options& options) = 0;

  using Step = std::function<std::vector<Expr>(const std::vector<Expr>&)>;
  using List = detail::ArgumentList;
  virtual void evaluate(const Step& step, const List& inputs, const List& outputs, const Options& options = {}) = 0;
  virtual StepPlan plan_evaluate(const Step& step, const List& inputs, const List& outputs,
                                 const Options& options = {}) = 0;
  virtual void run(const StepPlan& plan, const List& inputs, const List& outputs) = 0;

  virtual void iterate(const Step& step, const List& inputs, Index steps, const Options& options = {}) = 0;
  virtual LoopPlan plan_iterate(const Step& step, const List& inputs, std::optional<Index> steps,
                                const Options& options = {}) = 0;
  virtual void run(const LoopPlan& plan, const List& inputs, std::optional<Index> steps) = 0;

  /// Blocks until all of its work is done.
  virtual void wait() = 0;

  /// Whether arrays on a GPU are allocations of their own with no margins, so that a memory checker sees their ends.
  bool tight_allocations = false;

 protected:
  explicit Target(const TargetKind& kind);

 private:
  TargetKind kind_;
  Stream stream_;
};

}  // namespace faltung::test
