// Overlap-save around the vendor's transforms: gather a batch of tiles, transform, multiply, transform back, scatter.
#include <bit>
#include <cmath>
#include <map>

#include "kernels/fft/gpu/batch_launches.hpp"
#include "kernels/fft/gpu/launch.hpp"
#include "kernels/fft/gpu/vendor.hpp"
#include "kernels/fft/ways.hpp"

namespace faltung::detail::fft {
namespace {

/// A caller's workspace is aligned only for the sums.
constexpr Index alignment = 256;
/// A larger batch is no faster.
constexpr Index ample_bytes = Index{1100} << 20;

// Picoseconds on an H100: for a byte to be read and written again, and for the launches of one batch.
constexpr double byte_cost = 0.69;
constexpr double batch_launches_cost = 6e7;
/// The taps along the lead of a planar tile that take as long to sum as one pass over it.
constexpr double taps_a_pass = 24;

/// Any neighbouring axes of a line can be transformed as one.
Batch batch_of(const Problem& problem, const Shape& shape, Index lines) {
  Batch batch{.count = lines, .doubles = holds_doubles(problem.sum_type)};
  std::size_t place = 2;
  for (int a = problem.rank - 1; a >= (shape.planar ? shape.lead + 1 : 0); --a) {
    if (place > 0 && batch.extents.at(place) >= 16) --place;
    batch.extents.at(place) *= shape.extents[a];
  }
  return batch;
}

/// With its outliers.
Index record_bytes(const Problem& problem) {
  return Index{sizeof(TileRecord)} + Index{most_outliers(problem)} * outlier_bytes;
}

/// The workspace of one transform, if the vendor's work area is as large again as its points. Each has a byte of marks.
double bytes_each(const Problem& problem, const Shape& shape) {
  return shape.points() * static_cast<double>(2 * point_bytes(problem) + 1) +
         static_cast<double>(record_bytes(problem));
}

/// How many transforms a batch holds. The batches are of equal size.
double batch_size(const Problem& problem, const Shape& shape, Index bytes) {
  const double most =
      std::floor(static_cast<double>(lesser(bytes - 2 * alignment, ample_bytes)) / bytes_each(problem, shape));
  const double transforms = transform_count(problem, shape);
  return std::ceil(transforms / std::ceil(transforms / greater(most, 1.0)));
}

/// The time of cuFFT along one axis, in passes over the data at the speed of a copy.
double passes_of(Index length, bool contiguous) {
  if (length == 1) return 0;
  const Index odd = length >> std::countr_zero(static_cast<UInt64>(length));
  const double each = odd == 1 ? 1.03 : odd == 25 ? 1.6 : odd == 5 || odd == 7 ? 1.3 : length <= 256 ? 1.05 : 1.3;
  return each * (length > (contiguous ? 8192 : 1024) ? 2 : 1);
}

/// Each tile that is over the budget costs more than any that is not, and the smallest of them the least.
double cost_of(const Problem& problem, const Shape& shape, const Budget& budget) {
  const double bytes = shape.points() * static_cast<double>(point_bytes(problem));
  if (shape.points() > most_points || bytes_each(problem, shape) + 2 * alignment > static_cast<double>(budget.wanted)) {
    return 1e60 * bytes;
  }
  double passes = 0;
  const Batch batch = batch_of(problem, shape, 1);
  for (std::size_t n = 0; n < batch.extents.size(); ++n) passes += passes_of(batch.extents.at(n), n == 2);
  const double size = batch_size(problem, shape, budget.wanted);
  const double batches = std::ceil(transform_count(problem, shape) / size);
  double product = 1;
  double filters = static_cast<double>(problem.filter_count());
  if (shape.planar) {
    const auto taps = static_cast<double>(filter_planes(problem, shape));
    const auto planes = static_cast<double>(shape.extents[shape.lead]);
    // Each frequency has only a few threads, so it takes many to fill the device.
    product = greater(taps / taps_a_pass, 1.1) * greater(16384 * planes / (size * shape.points()), 1.0);
    filters *= taps / planes;
  }
  return (batches * size * (2 * passes + 2 + product) + filters * (passes + 1)) * bytes * byte_cost +
         batches * batch_launches_cost;
}

Shape best_shape(const Problem& problem, const Budget& budget) {
  const auto cost = [&](const Shape& shape) { return cost_of(problem, shape, budget); };
  const Shape whole = cheapest_shape(problem, cost);
  if (problem.filtered_rank() == 1) return whole;
  const Shape planar = cheapest_shape(problem, cost, true);
  const bool has_planes = planar.points() >= 64 * static_cast<double>(planar.extents[planar.lead]);
  return has_planes && cost(planar) < cost(whole) ? planar : whole;
}

class InBatches final : public SpectralKernel {
 public:
  InBatches(const StreamRef& stream, const Problem& problem, const Shape& shape, Index count)
      : problem_(problem),
        shape_(shape),
        tiles_(cut(problem, shape)),
        count_(count),
        filters_at_once_(lesser<Index>(count, tiles_.filters)),
        of_samples_(vendor_transforms(stream, batch_of(problem, shape, count * (tiles_.points / tiles_.line)))),
        of_filters_(
            vendor_transforms(stream, batch_of(problem, shape, filters_at_once_ * (tiles_.spectrum / tiles_.line)))),
        spread_(prebuilt_kernel(stream.device(), "spread", real_type(problem))),
        footprint_(footprint_of(problem, tiles_, 16, 0)) {
    const auto load = [&](Stage stage, const char* stem, ElementType type) {
      kernels_.emplace(stage, prebuilt_kernel(stream.device(), stem, type));
    };
    load(Stage::survey, "survey", problem.sum_type);
    load(Stage::choose, "choose", real_type(problem));
    load(Stage::gather, "gather", problem.sum_type);
    load(Stage::settle, "settle", problem.sum_type);
    load(Stage::judge, "judge", problem.sum_type);
    load(Stage::widen, "widen", real_type(problem));
    load(Stage::multiply, shape.planar ? "sum_planes" : "multiply", real_type(problem));
    load(Stage::scatter, "scatter", problem.sum_type);
    load(Stage::regather, "regather", problem.sum_type);
    load(Stage::direct, "direct", problem.sum_type);
  }

  Index spectra_bytes() const override { return traits_offset() + tiles_.filters * Index{sizeof(FilterTraits)}; }

  Index workspace_bytes() const override {
    return alignment + work_offset() +
           greater(greater(of_samples_->work_bytes(), of_filters_->work_bytes()), 2 * marks_bytes());
  }

  void prime(const Problem& problem, const void* weights, const LaunchContext& context) const override {
    const Arguments arguments = arguments_for(problem, {.weights = weights}, context);
    context.site.stream->fill_bytes(arguments.traits, 0, tiles_.filters * sizeof(FilterTraits));
    launch_plain(*context.site.stream, spread_, arguments, tiles_.filters, tiles_.spectrum);
    for (Index first = 0; first < tiles_.filters; first += filters_at_once_) {
      void* group = spectra() + filter_bytes(first);
      of_filters_->run(*context.site.stream, group, arguments.widened_marks, false);
    }
  }

  /// What a short last batch leaves of the one before is transformed too, and never read.
  void run(const Problem& problem, const Operands& operands, const LaunchContext& context) const override {
    Arguments arguments = arguments_for(problem, operands, context);
    const StreamRef& stream = *context.site.stream;
    const unsigned total = arguments.tiles.total();
    if (context.gate != nullptr) {
      close_gate(arguments, context);
      const double outputs = static_cast<double>(problem.output_count()) / tile_sums_slowness;
      if (problem.beta.is(0)) {
        arguments.gate_limit = as_limit(0.8 * outputs);  // the transforms are paid for either way
      } else {
        const auto scouts = static_cast<unsigned>(lesser<Index>(ceil_div(total, 16U), count_));
        Arguments rehearsal = arguments;
        rehearsal.rehearses = true;
        rehearsal.transform_stride = total / scouts;
        rehearsal.first_transform = rehearsal.transform_stride / 2;
        rehearsal.gate_limit = as_limit(0.8 * outputs * scouts / total);
        run_batch(stream, rehearsal, scouts);
      }
    }
    for (Index first = 0; first < total; first += count_) {
      arguments.first_transform = static_cast<unsigned>(first);
      run_batch(stream, arguments, lesser(count_, total - first));
    }
  }

  bool may_give_way() const override { return true; }

  std::string describe() const override {
    return std::string("kernel: vendor fft") + (shape_.planar ? " of planes, " : ", ") + std::to_string(count_) +
           " transforms at a time\n" + describe_tile(problem_, shape_);
  }

 private:
  void run_batch(const StreamRef& stream, const Arguments& arguments, Index count) const {
    for_each_stage(arguments, count, [&](Stage stage, const Arguments& given, Index threads) {
      if (stage != Stage::forward && stage != Stage::inverse)
        return launch_plain(stream, kernels_.at(stage), given, count, threads);
      of_samples_->run(stream, given.batch, given.widened_marks, stage == Stage::inverse);
    });
  }

  Index bytes_of(Index transforms) const { return transforms * tiles_.points * point_bytes(problem_); }
  Index filter_bytes(Index filters) const { return filters * tiles_.spectrum * point_bytes(problem_); }

  Index traits_offset() const { return filter_bytes(round_up<Index>(tiles_.filters, filters_at_once_)); }

  // The workspace has the batch, its marks and its records, and then the vendor's work area.
  Index marks_bytes() const { return count_ * tiles_.points; }
  Index work_offset() const {
    return round_up(bytes_of(count_) + marks_bytes() + count_ * record_bytes(problem_), alignment);
  }

  Arguments arguments_for(const Problem& problem, const Operands& operands, const LaunchContext& context) const {
    auto* const batch = aligned(context.workspace, alignment);
    return {.problem = problem,
            .operands = operands,
            .tiles = cut(problem, shape_),
            .spectra = spectra() + filter_bytes(context.first_filter),
            .traits = reinterpret_cast<FilterTraits*>(spectra() + traits_offset()) + context.first_filter,
            .footprint = footprint_,
            .batch = batch,
            .records = reinterpret_cast<TileRecord*>(batch + bytes_of(count_) + marks_bytes()),
            .outliers = batch + bytes_of(count_) + marks_bytes() + count_ * Index{sizeof(TileRecord)},
            .most_outliers = most_outliers(problem),
            .marks = batch + bytes_of(count_),
            .widened_marks = batch + work_offset()};
  }

  Problem problem_;
  Shape shape_;
  Tiles tiles_;
  Index count_;
  Index filters_at_once_;
  std::shared_ptr<const VendorTransforms> of_samples_;
  std::shared_ptr<const VendorTransforms> of_filters_;
  RawKernel spread_;
  Footprint footprint_;
  std::map<Stage, RawKernel> kernels_;
};

}  // namespace

double batch_cost(const Problem& problem, const Budget& budget) {
  return cost_of(problem, best_shape(problem, budget), budget);
}

Offer in_batches(const StreamRef& stream, const Problem& problem, const Budget& budget) {
  if (const std::string why = why_no_vendor_transforms(); !why.empty()) {
    return Offer::declined(
        "method: no fft kernel holds this filter in one block, so it needs the vendor's FFT library: " + why);
  }
  const Budget taken = within_reason(problem, budget, batch_cost);
  // The vendor's work area may be smaller than the batch, and then the marks need no room of their own.
  const Budget hopeful{taken.wanted + lesser(taken.wanted, ample_bytes) / (2 * point_bytes(problem)), taken.limit};
  if (const Shape shape = best_shape(problem, hopeful);
      cost_of(problem, shape, hopeful) < 0.99 * batch_cost(problem, taken)) {
    auto kernel = std::make_shared<InBatches>(stream, problem, shape,
                                              static_cast<Index>(batch_size(problem, shape, hopeful.wanted)));
    if (kernel->workspace_bytes() <= taken.wanted) return SpectralKernel::offer(stream, kernel);
  }
  const Shape shape = best_shape(problem, taken);
  static_cast<void>(cut(problem, shape));  // it throws if the tile is too large
  for (auto count = static_cast<Index>(batch_size(problem, shape, taken.wanted));; count /= 2) {
    auto kernel = std::make_shared<InBatches>(stream, problem, shape, count);
    if (kernel->workspace_bytes() <= (count > 1 ? taken.wanted : taken.limit))
      return SpectralKernel::offer(stream, kernel);
    if (count == 1) return no_room(kernel->workspace_bytes(), budget.limit);
  }
}

}  // namespace faltung::detail::fft
