// Bad input: each kind throws an Error that names the cause, from a call and from planning, and nothing is written.
#include "support/fixture.hpp"

namespace faltung::test {
namespace {

using enum Boundary;
using Words = std::vector<std::string>;

constexpr ErrorCode invalid = ErrorCode::invalid_argument;
constexpr ErrorCode unsupported = ErrorCode::unsupported;

Array ones(const Indices& extents, Type type = Type::float32) { return {type, extents, 1}; }

class BadInput : public OnTarget {
 protected:
  using Edit = std::function<void(View& input, Filter& filter, View& output)>;

  /// The output is 6 x 9 unless the case has one. `edit` may spoil the operands on their way.
  testing::AssertionResult refuses(const Case& c, const Words& words, ErrorCode code = invalid, const Edit& edit = {}) {
    Staged staged(target(), c, {6, 9});
    View input = staged.input.view();
    View output = staged.output.view();
    if (edit) edit(input, staged.filter, output);
    auto result = throws(code, words, [&] { target().call(c.op, input, staged.filter, output, c.options); });
    if (result) result = throws(code, words, [&] { target().plan(c.op, input, staged.filter, output, c.options); });
    return result ? equal(staged.output.read(), c.initial_output({6, 9})) : result;
  }

  /// For a 6 x 9 input and a 3 x 5 filter.
  static Case with(const Options& options) {
    return {.input = ones({6, 9}), .weights = {ones({3, 5})}, .options = options};
  }

  static Case with(Form form, const std::vector<Array>& weights, const Options& options = {}, Index bank_axis = 0) {
    return {.input = ones({6, 9}), .weights = weights, .options = options, .form = form, .bank_axis = bank_axis};
  }
};

TEST_P(BadInput, OutputOfTheWrongShape) {
  EXPECT_TRUE(refuses(with({.extent = Extent::valid}), {"output", "axis 0", "6", "expected 4"}));
  EXPECT_TRUE(refuses(with({.stride = {1, 2}}), {"output", "axis 1", "9", "expected 5"}));
  EXPECT_TRUE(refuses(with({.boundary = {wrap, ghost}}), {"output", "axis 1", "expected 5"}));
  Case c = with({});
  c.before = ones(54);
  EXPECT_TRUE(refuses(c, {"output", "rank 1", "rank 2"}));
}

TEST_P(BadInput, OutputThatNamesAnElementTwice) {
  for (const Indices& strides : {Indices{0, 1}, Indices{9, 0}, Indices{4, 1}, Indices{1, 1}, Indices{3, 2}}) {
    EXPECT_TRUE(refuses(with({}), {"output", "more than once"}, invalid, [&](View&, Filter&, View& output) {
      output.strides = strides;
    })) << to_string(strides);
  }
}

TEST_P(BadInput, Axes) {
  EXPECT_TRUE(refuses(with({.axes = {1, 1}}), {"axes", "axis 1", "repeated"}));
  EXPECT_TRUE(refuses(with({.axes = {0, -2}}), {"axes", "axis 0", "repeated"}));
  EXPECT_TRUE(refuses(with({.axes = {0, 2}}), {"axes", "axis 2", "rank 2"}));
  EXPECT_TRUE(refuses(with({.axes = {-3, 1}}), {"axes", "axis -3", "rank 2"}));
  EXPECT_TRUE(refuses(with({.axes = 0}), {"axes", "{0}", "rank 2"}));
  EXPECT_TRUE(refuses(with(Form::dense, {ones(3)}), {"axes", "required", "rank 1", "rank 2"}));
}

TEST_P(BadInput, Filters) {
  EXPECT_TRUE(refuses(with(Form::dense, {ones({3, 0})}), {"filter", "empty", "axis 1"}));
  EXPECT_TRUE(refuses(with(Form::sparse, {ones({0, 3})}), {"filter", "empty", "axis 0"}));
  EXPECT_TRUE(refuses(with(Form::dense, {ones({3, 3, 3})}), {"filter", "rank 3", "2"}));
  EXPECT_TRUE(refuses(with(Form::dense, {ones({})}), {"filter", "no axis"}));
  for (const Form form : {Form::separable, Form::star}) {
    EXPECT_TRUE(refuses(with(form, {ones(3), ones(0)}), {"filter", "empty", "axis 1"}));
    EXPECT_TRUE(refuses(with(form, {ones(3), ones({3, 3})}), {"filter", "factor 1", "rank 2"}));
    EXPECT_TRUE(refuses(with(form, {}), {"filter", "no axis"}));
    EXPECT_TRUE(refuses(with(form, std::vector<Array>(9, ones(1))), {"filter", "9", "8"}));
  }
}

TEST_P(BadInput, Banks) {
  EXPECT_TRUE(refuses(with(Form::bank, {ones({5, 3})}), {"bank", "5 filters", "axis 0", "6"}));
  EXPECT_TRUE(
      refuses(with(Form::bank, {ones({6, 3})}, {.axes = 0, .stride = 2}), {"bank", "6 filters", "axis 0", "3"}));
  EXPECT_TRUE(refuses(with(Form::bank, {ones({6, 3})}, {}, 2), {"bank", "axis 2", "rank 2"}));
  EXPECT_TRUE(refuses(with(Form::bank, {ones(6)}), {"filter", "no axis"}));
}

TEST_P(BadInput, AnchorsStridesAndDilations) {
  EXPECT_TRUE(refuses(with({.anchor = {1, 5}}), {"anchor", "axis 1", "5", "0 to 4"}));
  EXPECT_TRUE(refuses(with({.anchor = -1}), {"anchor", "axis 0", "-1"}));
  EXPECT_TRUE(refuses(with({.stride = {1, 0}}), {"stride", "axis 1", "0", "at least 1"}));
  EXPECT_TRUE(refuses(with({.stride = -1}), {"stride", "-1"}));
  EXPECT_TRUE(refuses(with({.dilation = {0, 1}}), {"dilation", "axis 0", "at least 1"}));
  EXPECT_TRUE(refuses(with({.dilation = Index{1} << 62}), {"dilation", "64-bit"}));
  EXPECT_TRUE(refuses(with({.anchor = {1, 1, 1}}), {"anchor", "3 entries"}));
  EXPECT_TRUE(refuses(with({.stride = {1, 1, 1}}), {"stride", "3 entries"}));
  EXPECT_TRUE(refuses(with({.dilation = {1, 1, 1}}), {"dilation", "3 entries"}));
}

TEST_P(BadInput, Boundaries) {
  EXPECT_TRUE(refuses(with({.boundary = {wrap, Sides{wrap, mirror}}}), {"boundary", "wrap", "axis 1", "low"}));
  EXPECT_TRUE(refuses(with({.boundary = {wrap, wrap, wrap}}), {"boundary", "3 entries"}));
  EXPECT_TRUE(refuses(with({.boundary = {Sides{mirror, ghost}, wrap}, .dilation = {6, 1}}),
                      {"boundary", "axis 0", "mirror", "ghost"}));
}

TEST_P(BadInput, Windows) {
  EXPECT_TRUE(refuses(with({.window = {{0, 6}, {0, 10}}}), {"window", "axis 1", "10", "9"}));
  EXPECT_TRUE(refuses(with({.window = {{-1, 6}, {0, 9}}}), {"window", "axis 0", "-1"}));
  EXPECT_TRUE(refuses(with({.window = {{4, 2}, {0, 9}}}), {"window", "axis 0", "{4, 2}"}));
  EXPECT_TRUE(refuses(with({.window = {{0, 6}}}), {"window", "1", "expected 2"}));
}

TEST_P(BadInput, NumbersThatTheSumsCannotHold) {
  EXPECT_TRUE(refuses(with({.fill = std::complex<double>(1, 2)}), {"fill", "float", "1+2i"}));
  EXPECT_TRUE(refuses(with({.alpha = 1e300}), {"alpha", "float", "1e+300"}));
  EXPECT_TRUE(refuses(with({.beta = std::complex<float>(0, 1)}), {"beta", "float"}));
  const auto on_integers = [](const Options& options) {
    return Case{.input = ones({6, 9}, Type::uint8), .weights = {ones({3, 5}, Type::int8)}, .options = options};
  };
  EXPECT_TRUE(refuses(on_integers({.alpha = 0.5}), {"alpha", "int64", "0.5"}));
  EXPECT_TRUE(refuses(on_integers({.fill = std::nan("")}), {"fill", "int64", "nan"}));
  EXPECT_TRUE(refuses(on_integers({.beta = 0x1p64}), {"beta", "int64"}));
}

TEST_P(BadInput, ComplexSumsIntoARealOutput) {
  EXPECT_TRUE(refuses(with(Form::dense, {ones({3, 5}, Type::complex64)}), {"output", "complex float", "real"}));
}

TEST_P(BadInput, ValuesThatAreNoEnumerators) {
  EXPECT_TRUE(refuses(with({.extent = static_cast<Extent>(9)}), {"extent"}));
  EXPECT_TRUE(refuses(with({.boundary = static_cast<Boundary>(9)}), {"boundary"}));
  EXPECT_TRUE(refuses(with({.missing = static_cast<Missing>(9)}), {"missing"}));
  EXPECT_TRUE(refuses(with({.method = static_cast<Method>(9)}), {"method"}));
  EXPECT_TRUE(refuses(with({.engine = static_cast<Engine>(9)}), {"engine"}));
  EXPECT_TRUE(refuses(with({.specialize = static_cast<Specialize>(9)}), {"specialize"}));
}

TEST_P(BadInput, WhatCannotBeServedIsNeverSwapped) {
  const Options renormalize{.missing = Missing::renormalize};
  EXPECT_TRUE(refuses(with(Form::star, {ones(3), ones(3)}, renormalize), {"renormalize", "star"}, unsupported));
  EXPECT_TRUE(refuses(with(Form::sparse, {ones({3, 3})}, renormalize), {"renormalize", "sparse"}, unsupported));
  if (kind().is_stream) {
    EXPECT_TRUE(refuses(with({.engine = Engine::portable}), {"engine", "portable", "stream"}, unsupported));
  }
}

TEST_P(BadInput, Pointers) {
  const Case c = with({});
  EXPECT_TRUE(refuses(c, {"input", "null"}, invalid, [](View& input, Filter&, View&) { input.data = nullptr; }));
  EXPECT_TRUE(refuses(c, {"output", "null"}, invalid, [](View&, Filter&, View& output) { output.data = nullptr; }));
  EXPECT_TRUE(refuses(c, {"filter", "null"}, invalid, [](View&, Filter& w, View&) { w.parts[0].data = nullptr; }));
  EXPECT_TRUE(refuses(c, {"output", "const"}, invalid, [](View&, Filter&, View& output) { output.writable = false; }));
  EXPECT_TRUE(refuses(c, {"input", "aligned", "4 bytes"}, invalid,
                      [](View& input, Filter&, View&) { input.data = static_cast<char*>(input.data) + 2; }));
  EXPECT_TRUE(refuses(c, {"input", "rank 0"}, invalid,
                      [](View& input, Filter&, View&) { input.extents = input.strides = {}; }));
}

TEST_P(BadInput, OutputExtentsChecksTheSame) {
  const Case c = with({.axes = {1, 1}});
  const Staged staged(target(), c, {6, 9});
  EXPECT_TRUE(
      throws(invalid, {"axes", "repeated"}, [&] { library_extents(staged.input.view(), staged.filter, c.options); }));
}

FALTUNG_TEST_ON(all, BadInput);

class UnreachableMemory : public BadInput {};

TEST_P(UnreachableMemory, IsRefusedOnBothSides) {
  if (Device::gpu(0).properties().reads_pageable_memory) GTEST_SKIP() << "this GPU reaches all host memory";
  const Case c = with({});
  const auto host = all_targets().front().open();
  const Staged near(*host, c);
  EXPECT_TRUE(refuses(c, {"input", "host memory", "GPU 0"}, invalid,
                      [&](View& input, Filter&, View&) { input = near.input.view(); }));
  EXPECT_TRUE(refuses(c, {"output", "host memory", "GPU 0"}, invalid,
                      [&](View&, Filter&, View& output) { output = near.output.view(); }));

  Case resident = c;
  resident.resident_weights = true;
  const Staged far(target(), resident);
  const auto on_host = [&](const Staged& input, const Staged& filter, const Staged& output) {
    return [&] { host->call(c.op, input.input.view(), filter.filter, output.output.view(), {}); };
  };
  EXPECT_TRUE(throws(invalid, {"input", "GPU 0", "host"}, on_host(far, near, near)));
  EXPECT_TRUE(throws(invalid, {"filter", "GPU 0", "host"}, on_host(near, far, near)));
  EXPECT_TRUE(throws(invalid, {"output", "GPU 0", "host"}, on_host(near, near, far)));
  EXPECT_TRUE(equal(near.output.read(), c.initial_output({6, 9})));
}

INSTANTIATE_TEST_SUITE_P(Gpu, UnreachableMemory, testing::ValuesIn(target_names(true, Targets::all)),
                         name_of_parameter);

TEST(BadTensors, AreRefusedWhenTheyAreMade) {
  float data[6] = {};
  const Index huge = Index{1} << 40;
  EXPECT_TRUE(throws(invalid, {"tensor", "axis 1", "-3"}, [&] { tensor(data, {2, -3}); }));
  EXPECT_TRUE(throws(invalid, {"tensor", "2 strides"}, [&] { tensor(data, {2, 3}, {1}); }));
  EXPECT_TRUE(throws(invalid, {"tensor", "64-bit"}, [&] { tensor(data, {huge, huge}); }));
  EXPECT_TRUE(throws(invalid, {"tensor", "64-bit"}, [&] { tensor(data, {huge}, {huge}); }));
  EXPECT_TRUE(throws(invalid, {"more than 8"}, [&] { tensor(data, {1, 1, 1, 1, 1, 1, 1, 1, 1}); }));
  const Buffer<float> six(calling_thread(), 6);
  EXPECT_TRUE(throws(invalid, {"tensor", "need 7", "has 6"}, [&] { tensor(six, {2, 3}, {4, 1}); }));
  EXPECT_TRUE(throws(invalid, {"tensor", "need 7", "has 6"}, [&] { tensor(six, {2, 3}, {-4, 1}); }));
}

}  // namespace
}  // namespace faltung::test
