// A call's Graph as a value.
#include <gtest/gtest.h>

#include <cmath>
#include <set>

#include "outline.hpp"

namespace faltung::detail {
namespace {

TEST(Graphs, HoldNoAddresses) {
  Outline call({40, 50}, Form::dense, {3, 3});
  call.options.fill = NAN;
  const Graph first = call.graph();
  std::swap(call.input, call.output);
  call.filter.parts[0] = Outline::array_at(1 << 21, {3, 3});
  EXPECT_EQ(call.graph(), first);
  EXPECT_EQ(call.graph().digest(), first.digest());
}

TEST(Graphs, DifferWithEachOptionThatChangesAResult) {
  const Options all[] = {{},
                         {.axes = {1, 0}},
                         {.boundary = Boundary::wrap},
                         {.boundary = Sides{Boundary::constant, Boundary::nearest}},
                         {.boundary = wall(Boundary::constant, 1)},
                         {.boundary = wall(Boundary::constant, 2)},
                         {.boundary = wall(Boundary::mirror, 1)},
                         {.boundary = extrapolate(1)},
                         {.boundary = extrapolate(2)},
                         {.fill = 1},
                         {.fill = -0.0},
                         {.anchor = 0},
                         {.dilation = 2},
                         {.window = {{0, 39}, {0, 50}}},
                         {.window = {{1, 40}, {0, 50}}},
                         {.alpha = 2},
                         {.beta = 2},
                         {.missing = Missing::renormalize},
                         {.adjoint = true},
                         {.stride = 2, .upsample = 2}};
  std::vector<Graph> graphs;
  std::set<Digest> digests;
  for (const Options& options : all) {
    Outline call({40, 50}, Form::dense, {3, 5});
    call.options = options;
    for (const Graph& other : graphs) EXPECT_NE(call.graph(), other);
    digests.insert(graphs.emplace_back(call.graph()).digest());
  }
  EXPECT_EQ(digests.size(), std::size(all));
}

TEST(Graphs, DifferWithEveryByteOfANode) {
  const Graph first = Outline({40, 50}, Form::dense, {3, 3}).graph();
  for (std::size_t n = 0; n < sizeof(Node); ++n) {
    Graph other = first;
    std::as_writable_bytes(std::span(other.nodes))[n] ^= std::byte{1};
    EXPECT_FALSE(other == first) << n;
    EXPECT_NE(other.digest(), first.digest()) << n;
  }
}

}  // namespace
}  // namespace faltung::detail
