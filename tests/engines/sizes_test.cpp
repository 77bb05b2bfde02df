// Sizes at which tiles, grids and indices run out.
#include <sys/mman.h>

#include "support/fixture.hpp"

namespace faltung::test {
namespace {

class TapCounts : public OnTarget {};

TEST_P(TapCounts, NoneIsAHole) {
  // A specialised target compiles each of them, so it takes the types and axes by turns.
  const Index variants = kind().specialize == Specialize::always ? 1 : 4;
  EXPECT_TRUE(all_match_reference(72 * variants, [&](Index i) {
    const Index taps = i % 72 < 70 ? i % 72 + 1 : i % 72 == 70 ? 241 : 4097;
    const Index variant = variants == 1 ? i % 4 : i / 72;
    const Type type = variant % 2 == 0 ? Type::float32 : Type::float64;
    const Index length = kind().on_gpu ? 9000 : 1100;
    Random draw(i);
    return Case{.input = draw.integers(type, variant < 2 ? Indices(length) : Indices{length / 33, 33}),
                .weights = {draw.integers(type, taps)},
                .options = {.axes = 0, .boundary = Boundary::reflect}};
  }));
}

TEST_P(TapCounts, LargeBoxesGetASlowerKernel) {
  const std::vector<Indices> boxes{{17, 17}, {33, 33}, {70, 70}, {241, 3}, {2, 241}, {9, 9, 9}, {15, 15, 15}};
  EXPECT_TRUE(all_match_reference(2 * 7, [&](Index i) {
    const Indices& box = boxes[i / 2];
    const Type type = i % 2 == 0 ? Type::float32 : Type::float64;
    Random draw(i);
    return Case{.input = draw.integers(type, box.size() == 2 ? Indices{11, 70} : Indices{4, 6, 37}),
                .weights = {draw.integers(type, box)},
                .options = {.boundary = Boundary::mirror}};
  }));
}

TEST_P(TapCounts, LongFactorsAndArms) {
  struct Row {
    Form form;
    Type type;
    Indices extents;
    Indices taps;
  };
  const std::vector<Row> rows{{Form::separable, Type::float64, {6, 300, 7}, {3, 263}},
                              {Form::separable, Type::float64, {2, 5, 340}, {2, 3, 331}},
                              {Form::separable, Type::float32, {2, 172, 12}, {2, 171, 5}},
                              {Form::separable, Type::float64, {300, 50}, {131, 21}},
                              {Form::star, Type::float32, {6, 11, 12, 40}, {4, 5, 3, 2}},
                              {Form::star, Type::float64, {3, 4, 5, 9, 20}, {3, 2, 4, 3, 3}},
                              {Form::star, Type::float64, {3, 18, 42, 50}, {2, 17, 41, 21}},
                              {Form::star, Type::int16, {7, 420}, {3, 401}},
                              {Form::star, Type::int64, {40, 70}, {31, 29}},
                              {Form::star, Type::int16, {4, 5, 9, 40}, {3, 3, 3, 3}}};
  EXPECT_TRUE(all_match_reference(std::ssize(rows), [&](Index i) {
    const Row& row = rows[i];
    Random draw(i);
    Case c{.input = draw.integers(row.type, row.extents), .options = {.boundary = Boundary::mirror}, .form = row.form};
    for (const Index taps : row.taps) {
      c.options.axes.push_back(static_cast<int>(c.weights.size()));
      c.weights.push_back(draw.integers(row.type == Type::float64 ? row.type : Type::float32, taps));
    }
    return c;
  }));
}

TEST_P(TapCounts, LongSeparableFiltersTakePassesWhereTheLimitAllows) {
  const bool fuses = kind().on_gpu && kind().specialize == Specialize::always;
  for (const auto& [taps, limited] : {std::pair<Index, bool>{87, false}, {88, false}, {88, true}, {348, true}}) {
    Case c{.input = random.integers(Type::float32, {7, 420}),
           .weights = {random.integers(Type::float32, 3), random.integers(Type::float32, taps)},
           .options = {.boundary = Boundary::reflect},
           .form = Form::separable};
    if (limited) c.options.workspace_limit = 0;
    EXPECT_TRUE(matches_reference(c));
    if (!fuses) continue;
    EXPECT_EQ(Staged(target(), c).plan()->workspace_bytes() > 0, taps == 88 && !limited) << to_string(c);
  }
}

TEST_P(TapCounts, FewOutputsOfManyTaps) {
  EXPECT_TRUE(matches_reference({.input = random.integers(Type::float32, 100'003),
                                 .weights = {random.integers(Type::float32, 100'000)},
                                 .options = {.extent = Extent::valid}}));
}

FALTUNG_TEST_ON(all, TapCounts);

class GridLimits : public OnTarget {};

/// With beta 1, an output that is written twice or never is wrong. The host has no grid, and takes a sample.
TEST_P(GridLimits, EachOutputIsWrittenOnce) {
  const Index n = kind().on_gpu ? 100'000 : sanitized ? 2'000 : 7'000;
  const std::vector<std::pair<Indices, Indices>> extents_and_axes{
      {{3, 10 * n}, {0, 1}}, {{10 * n, 3}, {0, 1}}, {{10 * n, 3}, 1}, {{n, 4, 4}, {0, 1, 2}}, {{n, 4, 4}, {1, 2}}};
  EXPECT_TRUE(all_match_reference(5, [&](Index i) {
    const auto& [extents, axes] = extents_and_axes[i];
    Random draw(i);
    return Case{.input = draw.integers(Type::float32, extents),
                .weights = {draw.integers(Type::float32, std::vector<Index>(axes.size(), 3), 1, 9)},
                .options = {.axes = axes, .beta = 1},
                .before = Array(Type::float32, extents, 1)};
  }));
}

FALTUNG_TEST_ON(all, GridLimits);

/// A matrix of zeros that may be far larger than the host's memory, of which only the pages that are touched exist.
class Vast {
 public:
  Vast(Target& target, Type type, const Indices& extents, Index pitch)
      : target_(target), bytes_(((extents[0] - 1) * std::abs(pitch) + extents[1]) * bytes_of(type)) {
    if (target.kind().on_gpu) {
      on_gpu_ = Buffer<std::byte>(target.stream(), bytes_, Pool(target.stream().device()));
      target.stream().zero(on_gpu_);
      data_ = on_gpu_.data();
    } else {
      data_ = mmap(nullptr, bytes_, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
      if (data_ == MAP_FAILED) throw Error(ErrorCode::out_of_memory, "mmap refuses " + std::to_string(bytes_));
    }
    const Index origin = Layout{{pitch, 1}}.origin_for(extents);
    view = view_of(static_cast<std::byte*>(data_) + origin * bytes_of(type), type, extents, {pitch, 1});
  }
  ~Vast() {
    if (on_gpu_.empty()) munmap(data_, bytes_);
  }
  Vast(const Vast&) = delete;
  Vast& operator=(const Vast&) = delete;

  /// Copies the rows of `patch` to or from the box whose first element is `corner`.
  void copy(Array& patch, const Indices& corner, Access access) {
    target_.wait();
    const Index row_bytes = patch.extents()[1] * view.element_bytes;
    for (Index row = 0; row < patch.extents()[0]; ++row) {
      std::byte* const here = patch.data() + row * row_bytes;
      std::byte* const there =
          static_cast<std::byte*>(view.data) + ((corner[0] + row) * view.strides[0] + corner[1]) * view.element_bytes;
      const bool writes = access == Access::write;
      target_.stream().copy_bytes(writes ? there : here, writes ? here : there, row_bytes);
    }
    target_.wait();
  }

  View view;

 private:
  Target& target_;
  std::size_t bytes_;
  Buffer<std::byte> on_gpu_;
  void* data_ = nullptr;
};

class LargeOffsets : public OnTarget {
 protected:
  /// Puts random patches at the start, the middle and the end of zeros, where the outputs are then those of each patch
  /// alone. Unless `whole`, windows keep the work to the patches.
  void check(Type type, const Indices& extents, Index pitch, const Indices& taps, bool whole) {
    std::optional<Vast> input;
    std::optional<Vast> output;
    try {
      input.emplace(target(), type, extents, pitch);
      output.emplace(target(), type, extents, pitch);
    } catch (const Error& error) {
      if (error.code() != ErrorCode::out_of_memory) throw;
      GTEST_SKIP() << error.what();
    }
    const Indices box{std::min<Index>(extents[0], 5), std::min<Index>(extents[1], 300)};
    Case c{.input = random.integers(type, box, 0, 7), .weights = {random.integers(Type::float32, taps, 0, 3)}};
    c.options.axes = taps.size() == 1 ? Indices(1) : Indices{0, 1};
    const Placed weights(target(), c.weights[0], {}, Role::host_input);
    std::vector<Indices> corners;
    for (const Index half : {0, 1, 2}) {
      corners.push_back({(extents[0] - box[0]) * half / 2, (extents[1] - box[1]) * half / 2});
      input->copy(c.input, corners.back(), Access::write);
    }

    if (whole) target().call(c.op, input->view, {{weights.view()}}, output->view, c.options);
    for (const Indices& corner : corners) {
      Options options = c.options;
      options.window = {{corner[0], corner[0] + box[0]}, {corner[1], corner[1] + box[1]}};
      if (!whole) target().call(c.op, input->view, {{weights.view()}}, output->view, options);
      Array result(type, box);
      output->copy(result, corner, Access::read);
      EXPECT_TRUE(equal(result, reference(c))) << "at " << to_string(corner);
    }
  }
};

TEST_P(LargeOffsets, ALongLine) {
  const bool affordable = kind().on_gpu || !sanitized;
  check(Type::float32, {1, 67'108'864}, 0, 7, affordable);
}

TEST_P(LargeOffsets, ALineOfMoreThanTwoToThe32Elements) {
  check(Type::uint8, {1, (Index{1} << 32) + 77}, 0, 7, kind().on_gpu);
}

TEST_P(LargeOffsets, AnImageOfMoreThanTwoToThe31Floats) {
  check(Type::float32, {46'400, 46'400}, 46'400, {3, 3}, kind().on_gpu);
}

TEST_P(LargeOffsets, ASmallViewWithAHugeStride) {
  check(Type::float32, {3, 200}, (Index{1} << 30) + 4, {3, 3}, true);
  check(Type::uint8, {3, 200}, (Index{1} << 31) + 5, {3, 3}, true);
  check(Type::uint8, {2, 200}, -(Index{1} << 32) - 16, {3, 3}, true);
}

FALTUNG_TEST_ON(all, LargeOffsets);

}  // namespace
}  // namespace faltung::test
