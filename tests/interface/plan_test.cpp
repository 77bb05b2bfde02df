// Plans, workspaces, streams and lifetimes.
#include <algorithm>
#include <atomic>
#include <future>

#include "runtime/application.hpp"
#include "support/fixture.hpp"

namespace faltung::test {
namespace {

using namespace std::chrono_literals;

constexpr ErrorCode invalid = ErrorCode::invalid_argument;

class Planning : public OnTarget {
 protected:
  /// Any two need the same kernels, and differ in their values.
  Case image() {
    return {.input = random.integers(Type::float32, {70, 256}), .weights = {random.integers(Type::float32, {3, 3})}};
  }

  /// Plans `staged` in place, which takes a workspace.
  static std::unique_ptr<AnyPlan> in_place(Staged& staged) {
    return staged.target.plan(staged.c.op, staged.input.view(), staged.filter, staged.input.view(), staged.c.options);
  }
};

class Plans : public Planning {};

TEST_P(Plans, TouchNoArrayUntilTheyRun) {
  const Case c = image();
  Staged staged(target(), c);
  const auto plan = staged.plan();
  const auto other = in_place(staged);
  EXPECT_TRUE(equal(staged.input.read(), c.input));
  EXPECT_TRUE(equal(staged.output.read(), c.initial_output({70, 256})));
  EXPECT_EQ(plan->workspace_bytes(), 0U);
  EXPECT_GT(other->workspace_bytes(), 0U);
}

TEST_P(Plans, ServeOtherArraysWhateverTheirAlignment) {
  for (const Type type : {Type::float32, Type::uint8, Type::complex64}) {
    for (const Index pitch : {256, 257}) {
      Case c = image();
      c.input = c.input.as(type);
      c.input_layout = c.output_layout = {{pitch, 1}};
      const auto plan = Staged(target(), c).plan();
      for (const auto& [input, output] : {std::pair{1, 1}, {0, 3}, {2, 0}}) {
        c.input = random.integers(type, c.input.extents());
        c.input_layout.offset = input;
        c.output_layout.offset = output;
        const Staged other(target(), c);
        target().run(*plan, other.input.view(), other.output.view());
        EXPECT_TRUE(equal(other.output.read(), reference(c))) << to_string(c);
      }
    }
  }
}

TEST_P(Plans, RefuseArraysOfAnotherKind) {
  const Case c = image();
  Staged staged(target(), c);
  const auto plan = staged.plan();
  const View input = staged.input.view();
  const View output = staged.output.view();
  const auto running = [&](const View& in, const View& out) { return [&, in, out] { target().run(*plan, in, out); }; };
  View integers = input;
  integers.type = Type::int32;
  View null = output;
  null.data = nullptr;
  EXPECT_TRUE(throws(invalid, {"input", "int32", "float"}, running(integers, output)));
  EXPECT_TRUE(throws(invalid, {"input", "{69, 256}", "{70, 256}"}, running(staged.input.view({}, {69, 256}), output)));
  EXPECT_TRUE(throws(invalid, {"output", "axis 0", "stride 1", "256"},
                     running(input, staged.output.view({{1, 70}}, {70, 256}))));
  EXPECT_TRUE(throws(invalid, {"output", "null"}, running(input, null)));
  if (kind().on_gpu) {
    EXPECT_TRUE(
        throws(invalid, {"plan", "GPU 0", "host"}, [&] { all_targets().front().open()->run(*plan, input, output); }));
  }
  EXPECT_TRUE(equal(staged.output.read(), c.initial_output({70, 256})));
}

TEST_P(Plans, DescribeThemselves) {
  const Case c = image();
  Staged staged(target(), c);
  const auto plan = in_place(staged);
  const std::string text = "\n" + plan->describe();
  const std::string engine = kind().engine == Engine::native ? "engine: native" : "engine: portable";
  const std::string workspace = "workspace: " + std::to_string(plan->workspace_bytes());
  for (const std::string& key : std::vector<std::string>{engine, workspace, "kernel: ", "tile: ", "why: "}) {
    EXPECT_NE(text.find("\n" + key), std::string::npos) << key << " is not in" << text;
  }
}

TEST_P(Plans, TheAutomaticEngineIsNative) {
  TargetKind automatic = kind();
  automatic.engine = Engine::automatic;
  const auto other = automatic.open();
  const Case c = image();
  EXPECT_NE(Staged(*other, c).plan()->describe().find("engine: native"), std::string::npos);
}

TEST_P(Plans, AllocateNothingWhenTheyRun) {
  Case c = image();
  c.weights = {random.integers(Type::float32, {2, 700})};
  c.options.window = {{0, 2}, {0, 256}};
  Staged staged(target(), c);
  const auto plan = in_place(staged);
  const Pool& pool = Pool::of(target().stream().device());
  const std::size_t requests = pool.statistics().requests;
  for (int step = 0; step < 3; ++step) target().run(*plan, staged.input.view(), staged.input.view());
  EXPECT_EQ(pool.statistics().requests, requests);
}

TEST_P(Plans, UseTheCallersWorkspaceAndNoMore) {
  const Case c = image();
  Staged staged(target(), c);
  const auto plan = in_place(staged);
  const Array blank(Type::uint8, plan->workspace_bytes(), 111);
  const Placed workspace(target(), blank, {}, Role::output);
  target().run(*plan, staged.input.view(), staged.input.view(), workspace.view());
  EXPECT_TRUE(equal(staged.input.read(), reference(c)));
  EXPECT_FALSE(equal(workspace.read(), blank));
}

TEST_P(Plans, RefuseABadWorkspace) {
  const Case c = image();
  Staged staged(target(), c);
  const auto plan = in_place(staged);
  const auto bytes = static_cast<Index>(plan->workspace_bytes());
  const Placed room(target(), Array(Type::uint8, 2 * bytes));
  const auto with = [&](const View& workspace) {
    return [&, workspace] { target().run(*plan, staged.input.view(), staged.input.view(), workspace); };
  };
  EXPECT_TRUE(
      throws(invalid, {"workspace", std::to_string(bytes - 1), std::to_string(bytes)}, with(room.view({}, bytes - 1))));
  EXPECT_TRUE(throws(invalid, {"workspace", "contiguous"}, with(room.view({{2}}, bytes))));
  EXPECT_TRUE(throws(invalid, {"workspace", "aligned"}, with(room.view({{}, 1}, bytes))));
  EXPECT_TRUE(throws(invalid, {"workspace", "overlaps"}, with(staged.input.view())));
  EXPECT_TRUE(equal(staged.input.read(), c.input));
}

TEST_P(Plans, MayBeDestroyedWhileTheirWorkIsInFlight) {
  Case c = image();
  c.weights = {random.integers(Type::float32, {70, 3})};
  c.form = Form::bank;
  Staged staged(target(), c);
  auto plan = in_place(staged);
  const std::size_t bytes = plan->workspace_bytes();
  target().stream().then([] { std::this_thread::sleep_for(30ms); });
  target().run(*plan, staged.input.view(), staged.input.view());
  plan.reset();

  // Whoever gets the plan's memory next must not spoil it too early.
  const Stream other(target().stream().device());
  const auto workspace = Buffer<std::byte>::zeroed(other, bytes);
  const auto weights = Buffer<float>::zeroed(other, 70 * 3);
  other.synchronize();
  EXPECT_TRUE(equal(staged.input.read(), reference(c)));
}

/// Made before anything of the library's, and so destroyed after it, after `Kokkos::finalize` and after `main`.
std::vector<std::unique_ptr<AnyPlan>> static_plans;
std::vector<Buffer<float>> static_buffers;

/// The proof is the exit status of this process.
TEST_P(Plans, MayBeStatic) {
  const Case c = image();
  Staged staged(target(), c);
  static_plans.push_back(in_place(staged));
  static_buffers.push_back(Buffer<float>::zeroed(target().stream(), 1000));
  target().run(*static_plans.back(), staged.input.view(), staged.input.view());
  EXPECT_TRUE(equal(staged.input.read(), reference(c)));
}

FALTUNG_TEST_ON(all, Plans);

/// Holds a stream's later work back until it is opened, or gives up after a long time.
class Gate {
 public:
  explicit Gate(StreamRef stream) {
    stream.then([opened = opener_.get_future().share(), passed = passed_] {
      opened.wait_for(20s);
      *passed = true;
    });
  }

  /// Whether the stream was still held.
  bool open() {
    const bool held = !*passed_;
    opener_.set_value();
    return held;
  }

 private:
  std::promise<void> opener_;
  std::shared_ptr<std::atomic<bool>> passed_ = std::make_shared<std::atomic<bool>>(false);
};

class Streams : public Planning {};

TEST_P(Streams, CallsDoNotWaitAndHaveReadHostWeights) {
  const Case c = image();
  ASSERT_TRUE(matches_reference(c));  // the first call may load kernels
  Staged staged(target(), c);
  Gate gate(target().stream());
  staged.call();
  staged.spoil_weights();
  EXPECT_TRUE(gate.open());
  EXPECT_TRUE(equal(staged.output.read(), reference(c)));
}

TEST_P(Streams, WeightsInABufferAreReadInOrder) {
  const Case c = image();
  const Staged staged(target(), c);
  const StreamRef stream = target().stream();
  const Buffer<float> source(stream, 9);
  const auto weights = Buffer<float>::zeroed(stream, 9);
  stream.copy_bytes(source.data(), c.weights[0].data(), 9 * sizeof(float)).synchronize();

  stream.then([] { std::this_thread::sleep_for(30ms); }).copy(weights, source);
  target().call(c.op, staged.input.view(), {{detail::state_of(tensor(weights, {3, 3}))}}, staged.output.view(), {});
  stream.zero(weights);
  EXPECT_TRUE(equal(staged.output.read(), reference(c)));
}

TEST_P(Streams, ACallWaitsForAnotherStreamThatWritesItsBuffer) {
  Case c = image();
  const Staged staged(target(), c);
  const auto other = kind().open();
  target().wait();
  const auto middle = detail::state_of(tensor(Buffer<float>::zeroed(target().stream(), 70 * 256), {70, 256}));
  other->stream().then([] { std::this_thread::sleep_for(30ms); });
  other->call(c.op, staged.input.view(), staged.filter, middle, {});
  target().call(c.op, middle, staged.filter, staged.output.view(), {});
  c.input = reference(c);
  EXPECT_TRUE(equal(staged.output.read(), reference(c)));
}

TEST_P(Streams, TwoThreadsWithFiltersOfOneShapeGetTheirOwnAnswers) {
  const auto work = [&](Case c, bool resident) {
    const auto own = kind().open();
    c.resident_weights = resident;
    c.options.beta = 1;
    c.before = Array(Type::float32, c.input.extents());
    Staged staged(*own, c);
    for (int step = 0; step < 50; ++step) staged.call();
    c.options.alpha = 50;
    return difference(staged.output.read(), reference(c));
  };
  for (const bool resident : {false, true}) {
    auto other = std::async(std::launch::async, work, image(), resident);
    EXPECT_EQ(work(image(), resident), "");
    EXPECT_EQ(other.get(), "");
  }
}

TEST_P(Streams, OnePlanAndItsWorkspaceServeTwoThreads) {
  Case shift = image();
  shift.weights = {Array::of(Type::float32, {3, 3}, {0, 0, 0, 0, 0, 0, 0, 1, 0})};
  shift.options.boundary = Boundary::wrap;
  Staged staged(target(), shift);
  const auto plan = in_place(staged);
  const auto go_round = [&](const Array& start) {
    const auto own = kind().open();
    const Placed data(*own, start);
    for (int row = 0; row < 70; ++row) own->run(*plan, data.view(), data.view());
    return difference(data.read(), start);
  };
  auto other = std::async(std::launch::async, go_round, image().input);
  EXPECT_EQ(go_round(image().input), "");
  EXPECT_EQ(other.get(), "");
}

TEST_P(Streams, ExecutionsWithTheirOwnWorkspacesRunSideBySide) {
  const Case c = image();
  const auto other = kind().open();
  Staged held(target(), c);
  const Placed data(*other, c.input);
  const auto plan = in_place(held);
  const Placed workspace(*other, Array(Type::uint8, plan->workspace_bytes()));
  other->wait();

  Gate gate(target().stream());
  target().run(*plan, held.input.view(), held.input.view());
  other->run(*plan, data.view(), data.view(), workspace.view());
  other->wait();
  EXPECT_TRUE(gate.open());
  EXPECT_TRUE(equal(data.read(), reference(c)));
  EXPECT_TRUE(equal(held.input.read(), reference(c)));
}

FALTUNG_TEST_ON(streams, Streams);

class Graphs : public Planning {};

TEST_P(Graphs, CaptureAPlansFirstExecution) {
  Case separable = image();
  separable.form = Form::separable;
  separable.weights = {random.integers(Type::float32, 41, -1, 1), random.integers(Type::float32, 9)};
  Case bank = image();
  bank.form = Form::bank;
  bank.weights = {random.integers(Type::float32, {70, 5})};
  bank.resident_weights = true;
  for (Case c : {image(), separable, bank}) {
    for (const bool overlapping : {false, true}) {
      Staged staged(target(), c);
      const auto plan = overlapping ? in_place(staged) : staged.plan();
      const Placed& output = overlapping ? staged.input : staged.output;
      const View in = staged.input.view();
      const View out = output.view();
      const auto replay =
          application::capture(target().stream().native_handle(), [&] { target().run(*plan, in, out); });
      EXPECT_TRUE(equal(output.read(), overlapping ? c.input : c.initial_output({70, 256})));
      for (int launch = 0; launch < 2; ++launch) {
        c.input = image().input;
        staged.input.write(c.input);
        replay();
        EXPECT_TRUE(equal(output.read(), reference(c))) << to_string(c);
      }
      c.input = image().input;
      staged.input.write(c.input);
      target().run(*plan, in, out);
      EXPECT_TRUE(equal(output.read(), reference(c))) << "outside the graph";
    }
  }
}

TEST_P(Graphs, KeepTheHostWeightsOfAOneShotCall) {
  const Case c = image();
  ASSERT_TRUE(matches_reference(c));  // the first call may load kernels
  Staged staged(target(), c);
  const auto replay = application::capture(target().stream().native_handle(), [&] { staged.call(); });
  staged.spoil_weights();
  replay();
  EXPECT_TRUE(equal(staged.output.read(), reference(c)));
}

TEST_P(Graphs, CannotSetAPlansWeights) {
  const Case c = image(), second = image();
  Staged staged(target(), c), other(target(), second);
  const auto plan = staged.plan();
  const View in = staged.input.view();
  const View out = staged.output.view();
  const auto replay = application::capture(target().stream().native_handle(), [&] {
    EXPECT_TRUE(throws(ErrorCode::unsupported, {"capturing"}, [&] { target().set_weights(*plan, other.filter); }));
    target().run(*plan, in, out);
  });
  replay();
  EXPECT_TRUE(equal(staged.output.read(), reference(c)));
}

INSTANTIATE_TEST_SUITE_P(Gpu, Graphs, testing::ValuesIn(target_names(true, Targets::streams)), name_of_parameter);

}  // namespace
}  // namespace faltung::test
