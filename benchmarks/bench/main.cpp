// faltung-bench: see Settings::usage.
#include <deque>
#include <future>
#include <iostream>
#include <map>

#include "arrays.hpp"
#include "ceilings.hpp"
#include "common/arguments.hpp"
#include "library.hpp"
#include "report.hpp"

namespace bench {
namespace {

constexpr double longest_warm_up_ms = 3000;

struct Prepared {
  Index taps;
  Reference reference;
  Job job;
};

// All cases share one input and one output allocation.
class Bench {
 public:
  explicit Bench(const Settings& settings)
      : settings_(settings),
        library_(Library::open(settings)),
        stream_(library_->stream()),
        stopwatch_(stopwatch_of(stream_)),
        ceilings_(Ceilings::of(stream_, library_->threads())) {
    std::size_t bytes = 0;
    for (const Case& c : settings.cases) {
      bytes = std::max<std::size_t>(bytes, std::max(c.input().allocated, c.output().allocated) * c.element_bytes());
    }
    input_ = faltung::Buffer<std::byte>::zeroed(stream_, bytes);
    output_ = faltung::Buffer<std::byte>::zeroed(stream_, bytes);
    for (const bool in_double : {false, true}) fmas_per_ms_[in_double] = ceilings_->fmas_per_ms(in_double);
  }

  /// Returns how many cases failed.
  int run() {
    std::ostream& notes = settings_.tsv ? std::cerr : std::cout;
    notes << "hardware: " << ceilings_->hardware() << "\nsustained: " << fmas_per_ms_[0] / 1e6 << " GFMA/s in float, "
          << fmas_per_ms_[1] / 1e6 << " in double\n";
    print_header(std::cout, settings_.tsv);
    std::vector<Result> results;
    std::deque<std::future<Prepared>> ready;
    for (std::size_t i = 0; i < settings_.cases.size(); ++i, ready.pop_front()) {
      const Case& c = settings_.cases[i];
      if (ready.empty()) ready = prepare_from(i);
      try {
        const Prepared prepared = ready.front().get();
        results.push_back(c.type == "f32" ? measure<float>(c, prepared) : measure<double>(c, prepared));
        print_row(std::cout, settings_.tsv, results.back());
        if (settings_.describe) notes << results.back().description << '\n';
      } catch (const std::exception& error) {
        std::cerr << c.name << " FAILED: " << error.what() << '\n';
      }
    }
    const bool any_small = std::any_of(results.begin(), results.end(), [](const Result& r) { return r.small(); });
    print_summary(notes, results, any_small ? ceilings_->launch_ms() : 0);
    return static_cast<int>(settings_.cases.size() - results.size());
  }

 private:
  // Run-time compilation takes longer than all timing, so a GPU's plans are made side by side. They are finished
  // before anything is timed.
  std::deque<std::future<Prepared>> prepare_from(std::size_t first) const {
    const bool parallel = settings_.gpu && !settings_.through_kokkos;
    const std::size_t count = parallel ? settings_.jobs : 1;
    std::deque<std::future<Prepared>> ready;
    for (std::size_t i = first; i < std::min(first + count, settings_.cases.size()); ++i) {
      ready.push_back(std::async(parallel ? std::launch::async : std::launch::deferred, [this, i] {
        const Case& c = settings_.cases[i];
        const Weights weights(c);
        return Prepared{weights.taps, Reference(c, weights),
                        library_->prepare(c, weights, input_.data(), output_.data())};
      }));
    }
    for (const auto& future : ready) future.wait();
    return ready;
  }

  template <class T>
  Result measure(const Case& c, const Prepared& prepared) {
    const Layout output = c.output();
    const std::vector<T> block(input_block().begin(), input_block().end());
    fill_with(stream_, reinterpret_cast<T*>(input_.data()), c.input().allocated, block);

    const Job& job = prepared.job;
    const Work& call = settings_.one_shot ? job.one_shot : job.planned;
    if (settings_.one_shot && settings_.gpu && settings_.specialize == faltung::Specialize::automatic) warm_up(job);
    stream_.fill_bytes(output_.data(), 0xff, output.allocated * sizeof(T));
    stopwatch_(call);
    const double ms = median_ms(stopwatch_, call, settings_.budget_ms);
    const std::vector<T> found =
        gather(stream_, reinterpret_cast<const T*>(output_.data()), prepared.reference.offsets(output));
    prepared.reference.check({found.begin(), found.end()});

    // A copy of this size moves as many bytes as the case must.
    const Index outputs = product(output.extents);
    const std::size_t bytes = (product(c.shape) + outputs) / 2 * sizeof(T);
    if (!copy_ms_.contains(bytes)) copy_ms_[bytes] = ceilings_->copy_ms(output_.data(), input_.data(), bytes);
    const double fma_ms = static_cast<double>(prepared.taps * outputs) / fmas_per_ms_[sizeof(T) == 8];
    return {c,
            prepared.taps,
            ms,
            copy_ms_[bytes],
            std::max(copy_ms_[bytes], fma_ms),
            job.plan_ms,
            job.workspace_bytes,
            job.description};
  }

  // One-shot calls take a specialised kernel once it would have paid for itself. They are warm when they have caught
  // up with the plan, or have had every chance to.
  void warm_up(const Job& job) const {
    stopwatch_(job.planned);
    const double goal = 1.1 * median_ms(stopwatch_, job.planned, 1) + 0.005;
    for (double spent = 0, ms = 2 * goal; ms > goal && spent < longest_warm_up_ms;) {
      spent += wall_ms([&] { ms = median_ms(stopwatch_, job.one_shot, 1); });
    }
  }

  const Settings& settings_;
  std::unique_ptr<Library> library_;
  faltung::StreamRef stream_;
  Stopwatch stopwatch_;
  std::unique_ptr<Ceilings> ceilings_;
  faltung::Buffer<std::byte> input_;
  faltung::Buffer<std::byte> output_;
  double fmas_per_ms_[2] = {};
  std::map<std::size_t, double> copy_ms_;
};

}  // namespace
}  // namespace bench

int main(int argc, char** argv) try {
  if (bench::Arguments(argc, argv).flag("--help")) {
    std::cout << bench::Settings::usage();
    return 0;
  }
  const bench::Settings settings(argc, argv);
  if (settings.list) {
    std::cout << format_suite(settings.cases);
    return 0;
  }
  const int failures = bench::Bench(settings).run();
  if (failures > 0) std::cerr << failures << " of " << settings.cases.size() << " cases failed\n";
  return failures > 0 ? 1 : 0;
} catch (const std::exception& error) {
  std::cerr << "faltung-bench: " << error.what() << '\n';
  return 2;
}
