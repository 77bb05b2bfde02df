#include "mpi/copies.hpp"

#include <cstring>

#include "backends/modules/embedded.hpp"
#include "core/step/recording.hpp"

namespace faltung::detail {

const Embedded& halo_copies_image();

namespace distributed {
namespace {

/// Rows [first, last) of a box, where a row runs along its last axis. `fixed` is the size of an element, or 0.
template <std::size_t fixed>
void copy_rows(const CopyJob& job, const BoxCopy& box, Index first, Index last) {
  const Index bytes = fixed != 0 ? Index{fixed} : box.element_bytes;
  const int inner = box.rank - 1;
  const Index columns = box.extents[inner];
  const Index from_step = box.from_strides[inner];
  const Index to_step = box.to_strides[inner];
  const bool long_runs = columns > 8 && from_step == bytes && to_step == bytes;
  const char* const from = job.addresses[box.from_array];
  char* const to = job.addresses[box.to_array];
  for (Index row = first; row < last;) {
    Index source = box.from;
    Index target = box.to;
    box.locate(row, inner, source, target);
    const Index end_of_plane = lesser(last, round_up(row + 1, box.extents[inner - 1]));
    for (; row < end_of_plane; ++row, source += box.from_strides[inner - 1], target += box.to_strides[inner - 1]) {
      if (long_runs) {
        std::memcpy(to + target, from + source, columns * bytes);
        continue;
      }
      __builtin_prefetch(from + source + lesser<Index>(16, end_of_plane - 1 - row) * box.from_strides[inner - 1]);
      for (Index i = 0; i < columns; ++i) {
        std::memcpy(to + target + i * to_step, from + source + i * from_step, bytes);
      }
    }
  }
}

Index rows_of(const BoxCopy& box) { return box.elements / box.extents[box.rank - 1]; }

/// The boxes advance together, a few rows at a time: the message and the rim of one side read the same cache lines, and
/// on the fastest axis every row is a miss.
void run_task(const CopyJob& job, int task, int tasks) {
  constexpr Index rows_at_a_time = 256;
  const std::span boxes(job.boxes, job.count);
  Index turns = 1;
  for (const BoxCopy& box : boxes) turns = greater(turns, rows_of(box) / (rows_at_a_time * tasks));
  for (Index turn = task * turns; turn < (task + 1) * turns; ++turn) {
    for (const BoxCopy& box : boxes) {
      const auto copy = box.element_bytes == 4 ? copy_rows<4> : box.element_bytes == 8 ? copy_rows<8> : copy_rows<0>;
      const Index rows = rows_of(box);
      copy(job, box, rows * turn / (turns * tasks), rows * (turn + 1) / (turns * tasks));
    }
  }
}

void run_on_host(const CopyJob& job, Index largest, const host::Threads& threads) {
  constexpr Index elements_per_task = 8192;
  const auto tasks = static_cast<int>(lesser<Index>(threads.count, ceil_div(largest, elements_per_task)));
  threads.for_each(tasks, [&](int task) { run_task(job, task, tasks); });
}

}  // namespace

void Copies::add(const Patch& from, const Patch& to, const Box& box) {
  const Box common = intersection(intersection(from.box, to.box), box);
  if (volume(common) == 0) return;
  const int bytes = from.element_bytes;
  BoxCopy copy{.from_array = from.array,
               .to_array = to.array,
               .element_bytes = bytes,
               .elements = volume(common),
               .from = from.offset + offset_of(common, from.box, from.strides) * bytes,
               .to = to.offset + offset_of(common, to.box, to.strides) * bytes};
  const auto add_axis = [&](Index extent, Index from_stride, Index to_stride) {
    copy.extents[copy.rank] = extent;
    copy.from_strides[copy.rank] = from_stride;
    copy.to_strides[copy.rank++] = to_stride;
  };
  for (const Index a : step::axes_by_stride(to.strides)) {
    if (length(common[a]) > 1) add_axis(length(common[a]), from.strides[a] * bytes, to.strides[a] * bytes);
  }
  while (copy.rank < 2) add_axis(1, 0, 0);
  largest_ = greater(largest_, copy.elements);
  boxes_->push_back(copy);
}

void Copies::prepare(const Executor& executor) {
  if (boxes_->empty() || !executor.on_gpu()) return;
  const StreamRef& stream = *executor.stream;
  kernel_.emplace(embedded_module(stream.device(), halo_copies_image()), "copy_boxes");
  boxes_on_gpu_ = Buffer<BoxCopy>(stream, boxes_->size());
  stream.copy(boxes_on_gpu_, *boxes_).synchronize();
}

void Copies::run(const Executor& executor, std::span<const Touch> arrays) const {
  if (boxes_->empty()) return;
  const StreamRef& stream = *executor.stream;
  const ToolRegion region(executor, [] { return "halo_copies"; });
  CopyJob job{kernel_ ? boxes_on_gpu_.data() : boxes_->data(), static_cast<int>(boxes_->size())};
  for (std::size_t n = 0; n < arrays.size(); ++n)
    job.addresses[n] = static_cast<char*>(const_cast<void*>(arrays[n].pointer));
  const Uses uses(stream, arrays);
  if (kernel_) {
    constexpr Index threads = 256;
    const auto blocks = static_cast<unsigned>(lesser<Index>(ceil_div(largest_, 4 * threads), 1024));
    const Use table(stream, boxes_on_gpu_, Access::read);
    stream.launch(*kernel_, {.grid = {blocks, static_cast<unsigned>(job.count)}, .block = threads}, job);
  } else if (executor.defers_on_host()) {
    stream.then(
        [job, largest = largest_, boxes = boxes_] { run_on_host(job, largest, Executor{calling_thread()}.threads()); });
  } else {
    run_on_host(job, largest_, executor.threads());
  }
}

}  // namespace distributed
}  // namespace faltung::detail
