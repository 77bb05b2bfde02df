// One rank's share of a plan's traffic. Its outputs fall into an *interior*, which reads the caller's blocks while the
// messages travel, and *rims*, which read small arrays that are put together from the blocks and the messages.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "mpi/copies.hpp"
#include "mpi/exchange.hpp"
#include "mpi/partition.hpp"

namespace faltung::detail::distributed {

/// The plan's memory holds the arrays of the rims, then the outgoing messages, then the incoming ones.
class Share {
 public:
  explicit Share(const ProcessGrid& grid) : grid_(grid) {}

  /// Numbers the caller's arrays, in the same order on all ranks. The Partition must outlive `connect`.
  int add(const Partition& partition, const TensorView& block);

  /// Room for some `held` elements of an array, of which the `needed` ones are there for the rims. Without `corners`,
  /// none is needed that lies beyond the block on several axes.
  Patch gather(int array, const Box& held, const Box& needed, bool corners);

  /// Room for a rim that has `computed` more than is `kept` in the block. With `is_read`, it starts with those.
  Patch scatter(int array, const Box& computed, const Box& kept, bool is_read);

  /// Collective. Works out the messages, and allocates the memory.
  void connect(const Executor& executor, mpi::Transport transport);

  /// What `gather` or `scatter` gave, once it has memory.
  TensorView view_of(int array, const Patch& patch) const;

  /// Whether an interior that is cut into slabs would let the messages move.
  bool wants_turns(const Executor& executor) const { return exchange_ && *executor.stream == calling_thread(); }
  void give_turn(const Executor& executor);

  /// Says where an array lies in the next run.
  void bind(int array, const TensorView& block);

  /// Calls `interior()` while the messages travel, and then `rims()`. Those have their part of the blocks before any
  /// output is written, so an output may be an input.
  template <class Interior, class Rims>
  void run(const Executor& executor, Attempt& attempt, const Interior& interior, const Rims& rims) {
    const StreamRef& stream = *executor.stream;
    const bool enqueues = stream != calling_thread();
    std::optional<Use> memory;
    attempt([&] {
      memory.emplace(stream, memory_, Access::write);
      pack_.run(executor, reads_);
      if (exchange_) exchange_->mark(stream);
    });
    if (exchange_ && !enqueues) exchange_->start(attempt);
    attempt(interior);
    if (exchange_ && enqueues) exchange_->start(attempt);
    if (exchange_) exchange_->finish(stream, attempt);
    attempt([&] {
      unpack_.run(executor, std::span(reads_).first(1));
      rims();
      store_.run(executor, writes_);
    });
  }

  /// The first lines of a plan's description.
  std::string describe(const Partition& partition, std::size_t rims) const;

 private:
  /// What one rank asks of one array.
  struct Need {
    std::optional<Box> box;
    bool corners = false;
  };

  struct Block {
    const Partition* partition;
    TensorView layout;
    Patch patch;
    Need need = {};
    std::vector<std::pair<Patch, Box>> gathered = {};  ///< and what is needed of each
    bool is_stored = false;
  };

  /// A Tile that travels.
  struct Parcel {
    int peer;
    const Block* block;
    Tile tile;
  };

  Patch reserve(const Block& block, const Box& box);
  void add_messages(std::vector<Parcel> parcels, bool is_outgoing);
  void plan_copies(const Parcel& parcel, const Patch* in_message, bool is_outgoing);

  const ProcessGrid& grid_;
  std::vector<Block> blocks_;
  Index bytes_ = 0;
  Traffic outgoing_;
  Traffic incoming_;
  Buffer<std::byte> memory_;
  Copies pack_;
  Copies unpack_;
  Copies store_;
  std::vector<Touch> reads_ = {Touch{}};  ///< by the number of a Patch's array
  std::vector<Touch> writes_ = {Touch{}};
  std::optional<Exchange> exchange_;
};

}  // namespace faltung::detail::distributed
