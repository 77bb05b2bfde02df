// A distributed plan is a few ordinary ones: the interior reads the caller's block, and each rim a small array of its
// own, put together from the block and the messages. A side of the whole array stays a boundary in each of them, so the
// engines fold and fill there exactly as they do on one rank.
#include "core/call/messages.hpp"
#include "core/call/overlap.hpp"
#include "core/call/validation.hpp"
#include "mpi/exchange.hpp"

namespace faltung::detail::distributed {
namespace {

/// On the calling thread, the interior is cut into slabs, between which MPI gets a turn.
constexpr Index most_slabs = 4;
constexpr Index fewest_outputs_in_slab = Index{1} << 18;

/// The View of a sink may be a bare shape.
bool overlaps(const Arrays& arrays) {
  return arrays.output.data != nullptr && may_overlap(arrays.input, arrays.output);
}

std::string traffic(const std::vector<Message>& messages) {
  Index bytes = 0;
  for (const Message& message : messages) bytes += message.bytes;
  return join({bytes, " bytes in ", messages.size(), messages.size() == 1 ? " message\n" : " messages\n"});
}

}  // namespace

class State {
 public:
  State(const Executor& executor, MPI_Comm grid, const Call& call, mpi::Transport transport)
      : grid_(grid),
        partition_(grid_, call.arrays.input),
        input_(layout_of(call.arrays.input)),
        output_(layout_of(call.arrays.output)),
        pack_(partition_.order(), input_.element_bytes),
        unpack_(partition_.order(), input_.element_bytes) {
    const Agreement agreement = agree(grid_, partition_, executor, call);
    halo_ = agreement.halo;
    device_ = executor.stream->device();
    in_place_ = overlaps(call.arrays);
    grid_.together([&] {
      if (transport != mpi::Transport::through_host && transport != mpi::Transport::gpu_aware) {
        reject("transport: the value is no Transport");
      }
      const Share share(grid_, partition_, agreement, call.arrays.input);
      // A star leaves the corners of its rims as they are.
      if (share.bytes > 0) memory_ = Buffer<std::byte>::zeroed(*executor.stream, share.bytes);
      if (share.incoming.end > 0) exchange_.emplace(grid_, share, memory_, device_, transport);
      plan_copies(executor, share);
      plan_interior(executor, call, agreement, share);
      plan_rims(executor, call, agreement, share);
      executor.synchronize();
      description_ = description_of(share);
    });
  }

  void run(const Executor& executor, const Arrays& arrays) {
    check_call(executor, arrays);
    if (!exchange_) return run_interior(executor, arrays);

    // The rims take their part of the block before any output is written, so the output may be the input.
    const StreamRef& stream = *executor.stream;
    const Use memory(stream, memory_, Access::write);
    {
      const StorageUse block(stream, arrays.input.storage.get(), Access::read);
      pack_.run(executor, arrays.input.data, memory_.data());
    }
    exchange_->mark(stream);
    const bool enqueues = stream != calling_thread();
    // The neighbours get their halos even if this rank fails.
    std::exception_ptr error;
    if (!enqueues) exchange_->start();
    try {
      run_interior(executor, arrays);
    } catch (...) {
      error = std::current_exception();
    }
    if (enqueues) exchange_->start();
    exchange_->finish(stream);
    if (error) std::rethrow_exception(error);
    unpack_.run(executor, nullptr, memory_.data());
    for (const Rim& rim : rims_) run_plan(rim.plan.get(), executor, {rim.input, arrays.output, arrays.fusion}, nullptr);
  }

  const Halo& halo() const { return halo_; }
  const std::string& description() const { return description_; }

 private:
  struct Rim {
    TensorView input;
    std::shared_ptr<const PlanState> plan;
  };

  void plan_copies(const Executor& executor, const Share& share) {
    for (const Message& message : share.sends) pack_.add(share.block, message.patch);
    for (const Region& rim : share.rims) {
      pack_.add(share.block, rim.input);
      for (const Message& message : share.receives) unpack_.add(message.patch, rim.input);
    }
    pack_.prepare(executor);
    unpack_.prepare(executor);
  }

  void plan_interior(const Executor& executor, const Call& call, const Agreement& agreement, const Share& share) {
    if (volume(share.interior) == 0) return;
    const Index axis = partition_.order()[0];
    const Range all = share.interior[axis];
    Index slabs = 1;
    if (exchange_ && *executor.stream == calling_thread() && !in_place_) {
      const Index thinnest = 16 * agreement.geometry.axes[axis].reach() + 1;
      slabs = lesser(volume(share.interior) / fewest_outputs_in_slab, length(all) / thinnest);
      slabs = greater<Index>(lesser(slabs, most_slabs), 1);
    }
    for (Index n = 0; n < slabs; ++n) {
      Region slab{share.interior, share.block};
      slab.outputs[axis] = {all.begin + length(all) * n / slabs, all.begin + length(all) * (n + 1) / slabs};
      interior_.push_back(make_plan_of(executor, call, share.call_for(slab, agreement, output_)));
    }
  }

  void plan_rims(const Executor& executor, const Call& call, const Agreement& agreement, const Share& share) {
    for (const Region& rim : share.rims) {
      TensorView input = input_;
      input.data = memory_.data() + rim.input.offset;
      input.strides = rim.input.strides;
      for (int a = 0; a < input.rank(); ++a) input.extents[a] = length(rim.input.box[a]);
      input.locate();
      const Call part{call.operation, {input, call.arrays.output, call.arrays.fusion}, call.filter, call.options};
      rims_.push_back({input, make_plan_of(executor, part, share.call_for(rim, agreement, output_))});
    }
  }

  std::string description_of(const Share& share) const {
    const char* const route = exchange_ ? exchange_->route() : "none";
    return join({"rank: ",      grid_.rank(),
                 " of ",        grid_.size(),
                 "\nblock: ",   input_.extents,
                 " of ",        partition_.extents(),
                 "\nsends: ",   traffic(share.sends),
                 "receives: ",  traffic(share.receives),
                 "transport: ", route,
                 "\nrims: ",    rims_.size(),
                 "\nbuffers: ", share.bytes,
                 " bytes\n",    interior_.empty() ? "" : describe_plan(interior_.front().get())});
  }

  void check_call(const Executor& executor, const Arrays& arrays) const {
    if (!executor.stream || executor.stream->device() != device_) {
      reject("plan: it was made for ", to_string(device_), ", but is run on ", executor.place());
    }
    if (!mpi_is_running()) reject("plan: MPI is finalized");
    if (executor.stream->capturing()) fail(ErrorCode::unsupported, "plan: a graph cannot capture MPI's messages");
    require_like(input_, arrays.input, "input");
    require_like(output_, arrays.output, "output");
    check_memory(executor, arrays);
    if (!in_place_ && overlaps(arrays))
      reject("plan: input and output overlap, but it was made for arrays that do not");
  }

  void run_interior(const Executor& executor, const Arrays& arrays) {
    for (const auto& slab : interior_) {
      if (exchange_ && *executor.stream == calling_thread()) exchange_->progress();
      run_plan(slab.get(), executor, arrays, nullptr);
    }
  }

  ProcessGrid grid_;
  Partition partition_;
  TensorView input_;
  TensorView output_;
  Device device_;
  bool in_place_ = false;
  Halo halo_;
  Buffer<std::byte> memory_;
  Copies pack_;
  Copies unpack_;
  std::optional<Exchange> exchange_;
  std::vector<std::shared_ptr<const PlanState>> interior_;
  std::vector<Rim> rims_;
  std::string description_;
};

std::shared_ptr<State> make_state(const Executor& executor, MPI_Comm grid, const Call& call, mpi::Transport transport) {
  return std::make_shared<State>(executor, grid, call, transport);
}

void run(State* plan, const Executor& executor, const Arrays& arrays) { existing(plan).run(executor, arrays); }

Halo halo(const State* plan) { return existing(plan).halo(); }

std::string describe(const State* plan) { return existing(plan).description(); }

Indices output_extents(Operation operation, MPI_Comm grid, const TensorView& input, const FilterView& filter,
                       const Options& options) {
  const ProcessGrid ranks(grid);
  const Partition partition(ranks, input);
  Indices extents;
  ranks.together([&] {
    const Geometry geometry = resolve_geometry(operation, partition.outline(input), filter, options);
    for (int a = 0; a < geometry.rank; ++a) {
      extents.push_back(length(partition.outputs(geometry.axes[a], ranks.coordinate(ranks.rank(), a))));
    }
  });
  return extents;
}

}  // namespace faltung::detail::distributed
