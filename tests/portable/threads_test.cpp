// Calls on Kokkos's host spaces from the application's own threads.
#include <pthread.h>

#include <deque>

#include "support/fixture.hpp"

namespace faltung::test {
namespace {

/// A thread with the stack that musl and many task systems give. An overflow meets its wide guard, and no other memory.
class SmallThread {
 public:
  explicit SmallThread(std::function<void()> work) : work_(std::move(work)) {
    pthread_attr_t attributes;
    pthread_attr_init(&attributes);
    EXPECT_EQ(pthread_attr_setstacksize(&attributes, 128 << 10), 0);
    EXPECT_EQ(pthread_attr_setguardsize(&attributes, 4 << 20), 0);
    const auto start = [](void* self) -> void* {
      static_cast<SmallThread*>(self)->work_();
      return nullptr;
    };
    EXPECT_EQ(pthread_create(&thread_, &attributes, start, this), 0);
    pthread_attr_destroy(&attributes);
  }
  ~SmallThread() { pthread_join(thread_, nullptr); }
  SmallThread(const SmallThread&) = delete;
  SmallThread& operator=(const SmallThread&) = delete;

 private:
  std::function<void()> work_;
  pthread_t thread_ = {};
};

class OwnThreads : public OnTarget {
 protected:
  Case dense(const Indices& extents, const Indices& taps) {
    return {.input = random.integers(Type::float32, extents), .weights = {random.integers(Type::float32, taps)}};
  }
};

TEST_P(OwnThreads, NeedNoMoreThan128KiBOfStack) {
  Case passes = dense({40, 50, 300}, {9});
  passes.form = Form::separable;
  passes.weights.resize(3, Array(passes.weights[0]));
  for (const Case& c :
       {dense({200, 1000}, {5, 5}), dense({9, 70, 300}, {3, 3, 3}), dense({4, 5, 6, 7}, {2, 2, 2, 2}), passes}) {
    const SmallThread thread([&] { EXPECT_TRUE(matches_reference(c)); });
  }
}

TEST_P(OwnThreads, DoNotShareTiles) {
  std::deque<SmallThread> threads;
  for (int n = 0; n < 3; ++n) {
    threads.emplace_back([this, c = dense({150, 400}, {3, 3})] {
      const auto own = kind().open();
      Case summed = c;
      summed.options.beta = 1;
      summed.before = Array(Type::float32, c.input.extents());
      Staged staged(*own, summed);
      for (int call = 0; call < 200; ++call) staged.call();
      summed.options.alpha = 200;
      EXPECT_TRUE(equal(staged.output.read(), reference(summed)));
    });
  }
}

INSTANTIATE_TEST_SUITE_P(Host, OwnThreads, testing::ValuesIn(target_names(false, Targets::all)), name_of_parameter);

}  // namespace
}  // namespace faltung::test
