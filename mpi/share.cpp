#include "mpi/share.hpp"

#include <algorithm>

#include "core/call/messages.hpp"
#include "core/call/validation.hpp"

namespace faltung::detail::distributed {
namespace {

constexpr Index alignment = 256;

}  // namespace

int Share::add(const Partition& partition, const TensorView& block) {
  const auto array = static_cast<int>(blocks_.size());
  blocks_.push_back({&partition, layout_of(block), {partition.block(), block.strides, block.element_bytes, array + 1}});
  reads_.emplace_back();
  writes_.emplace_back();
  return array;
}

/// It is compact, with the order of strides that the bits of the sums follow.
Patch Share::reserve(const Block& block, const Box& box) {
  Patch patch{box, block.patch.strides, block.patch.element_bytes, 0, round_up(bytes_, alignment)};
  const Indices& order = block.partition->order();
  Index count = 1;
  for (std::size_t i = order.size(); i-- > 0;) {
    patch.strides[order[i]] = count;
    count *= length(box[order[i]]);
  }
  bytes_ = patch.offset + count * patch.element_bytes;
  return patch;
}

Patch Share::gather(int array, const Box& held, const Box& needed, bool corners) {
  Block& block = blocks_[array];
  if (volume(needed) > 0) include(block.need.box, needed);
  block.need.corners |= corners;
  return block.gathered.emplace_back(reserve(block, held), needed).first;
}

Patch Share::scatter(int array, const Box& computed, const Box& kept, bool is_read) {
  Block& block = blocks_[array];
  const Patch patch = reserve(block, computed);
  if (is_read) pack_.add(block.patch, patch, kept);
  store_.add(patch, block.patch, kept);
  block.is_stored = true;
  return patch;
}

/// A Tile goes from the block to its message, or to the rims from its message or else the block.
void Share::plan_copies(const Parcel& parcel, const Patch* in_message, bool is_outgoing) {
  const Block& block = *parcel.block;
  Patch in_block = block.patch;
  in_block.offset = offset_of(parcel.tile.in_array, block.patch.box, in_block.strides) * in_block.element_bytes;
  in_block.box = parcel.tile.box;
  if (is_outgoing) return pack_.add(in_block, *in_message, in_block.box);
  for (const auto& [patch, needed] : block.gathered)
    in_message != nullptr ? unpack_.add(*in_message, patch, needed) : pack_.add(in_block, patch, needed);
}

/// Both ends of a message have its parcels in the same order.
void Share::add_messages(std::vector<Parcel> parcels, bool is_outgoing) {
  Traffic& traffic = is_outgoing ? outgoing_ : incoming_;
  std::stable_sort(parcels.begin(), parcels.end(), [](const Parcel& a, const Parcel& b) { return a.peer < b.peer; });
  traffic.bytes.begin = bytes_ = round_up(bytes_, alignment);
  for (const Parcel& parcel : parcels) {
    const Index last = bytes_;
    Patch patch = reserve(*parcel.block, parcel.tile.box);
    if (traffic.messages.empty() || traffic.messages.back().peer != parcel.peer) {
      traffic.messages.push_back({parcel.peer, {patch.offset, patch.offset}});
    } else {
      const Index first = traffic.messages.back().bytes.begin;
      patch.offset = first + round_up<Index>(last - first, patch.element_bytes);
    }
    traffic.messages.back().bytes.end = bytes_ = patch.offset + volume(patch.box) * patch.element_bytes;
    plan_copies(parcel, &patch, is_outgoing);
  }
  traffic.bytes.end = bytes_;
}

void Share::connect(const Executor& executor, mpi::Transport transport) {
  std::vector<std::vector<Need>> needs;
  for (const Block& block : blocks_) needs.push_back(grid_.gather(block.need));
  grid_.together([&] {
    if (transport != mpi::Transport::through_host && transport != mpi::Transport::gpu_aware)
      reject("transport: the value is no Transport");
    std::vector<Parcel> sends;
    std::vector<Parcel> receives;
    const int own = grid_.rank();
    for (std::size_t n = 0; n < blocks_.size(); ++n) {
      for (int rank = 0; rank < grid_.size(); ++rank) {
        const auto& [box, corners] = needs[n][rank];
        for (const Tile& tile : box ? blocks_[n].partition->tiles(*box, rank) : std::vector<Tile>()) {
          if (tile.crossed > 1 && !corners) continue;
          if (rank == own && tile.rank == own) plan_copies({own, &blocks_[n], tile}, nullptr, false);
          if (rank == own && tile.rank != own) receives.push_back({tile.rank, &blocks_[n], tile});
          if (rank != own && tile.rank == own) sends.push_back({rank, &blocks_[n], tile});
        }
      }
    }
    add_messages(std::move(sends), true);
    add_messages(std::move(receives), false);

    // What no rim needs of its arrays stays as it is.
    if (bytes_ > 0) memory_ = Buffer<std::byte>::zeroed(*executor.stream, bytes_);
    reads_[0].pointer = writes_[0].pointer = memory_.data();
    if (!outgoing_.messages.empty() || !incoming_.messages.empty())
      exchange_.emplace(grid_, outgoing_, incoming_, memory_.data(), executor.stream->device(), transport);
    for (Copies* const copies : {&pack_, &unpack_, &store_}) copies->prepare(executor);
  });
}

TensorView Share::view_of(int array, const Patch& patch) const {
  TensorView view = blocks_[array].layout;
  view.data = memory_.data() + patch.offset;
  view.extents = extents_of(patch.box);
  view.strides = patch.strides;
  view.writable = true;
  view.locate();
  return view;
}

void Share::give_turn(const Executor& executor) {
  if (wants_turns(executor)) exchange_->progress();
}

void Share::bind(int array, const TensorView& block) {
  const void* const data = block.empty() ? nullptr : block.data;
  reads_[array + 1] = {data, block.storage.get(), Access::read};
  if (blocks_[array].is_stored) writes_[array + 1] = {data, block.storage.get(), Access::write};
}

std::string Share::describe(const Partition& partition, std::size_t rims) const {
  const auto line = [](const Traffic& traffic) {
    Index bytes = 0;
    for (const auto& message : traffic.messages) bytes += length(message.bytes);
    const std::size_t count = traffic.messages.size();
    return join({bytes, " bytes in ", count, count == 1 ? " message\n" : " messages\n"});
  };
  return join({"rank: ", grid_.rank(), " of ", grid_.size(), "\nblock: ", extents_of(partition.block()), " of ",
               partition.extents(), "\nsends: ", line(outgoing_), "receives: ", line(incoming_), "transport: ",
               exchange_ ? exchange_->route() : "none", "\nrims: ", rims, "\nbuffers: ", bytes_, " bytes\n"});
}

}  // namespace faltung::detail::distributed
