#include "library.hpp"

#include <cstdlib>
#include <stdexcept>

#ifdef _OPENMP
#include <omp.h>
#endif

#include <faltung/faltung.hpp>

#include "kokkos_stream.hpp"
#include "options.hpp"

namespace bench {
namespace {

using faltung::StreamRef;

faltung::Options options_for(const Case& c, const Settings& settings) {
  faltung::Options options = options_of(c);
  Index taps = c.form == "dense" ? 1 : 0;
  for (const Index k : c.filter) taps = c.form == "dense" ? taps * k : taps + k;
  options.method =
      settings.method.value_or(taps <= most_direct_taps ? faltung::Method::direct : faltung::Method::automatic);
  options.engine = settings.engine;
  options.specialize = settings.specialize;
  return options;
}

template <class Exec>
class LibraryOn final : public Library {
 public:
  LibraryOn(std::shared_ptr<void> owner, const Exec& exec, StreamRef stream, int threads, const Settings& settings)
      : owner_(std::move(owner)), exec_(exec), stream_(stream), threads_(threads), settings_(settings) {}

  StreamRef stream() const override { return stream_; }
  int threads() const override { return threads_; }

  Job prepare(const Case& c, const Weights& weights, const void* input, void* output) const override {
    if (c.type == "f32") return prepare(c, weights, static_cast<const float*>(input), static_cast<float*>(output));
    return prepare(c, weights, static_cast<const double*>(input), static_cast<double*>(output));
  }

 private:
  template <class T>
  Job prepare(const Case& c, const Weights& weights, const T* input, T* output) const {
    const auto view = [](auto* data, const Layout& layout) {
      return faltung::tensor(data + layout.origin, layout.extents, layout.strides);
    };
    const auto job = [&, in = view(input, c.input()), out = view(output, c.output())](const auto& filter) {
      return make_job(in, filter, out, options_for(c, settings_));
    };
    if (c.form == "dense") return job(place<T>(weights.dense, c.filter));
    if (c.form == "sparse") return job(faltung::sparse(place<T>(weights.dense, c.filter)));
    std::vector<faltung::Tensor<T>> lines;
    for (const std::vector<double>& factor : weights.factors) lines.push_back(place<T>(factor, {std::ssize(factor)}));
    return c.form == "star" ? job(faltung::star(lines)) : job(faltung::separable(lines));
  }

  template <class T>
  faltung::Tensor<T> place(const std::vector<double>& values, const Shape& extents) const {
    const StreamRef home = settings_.device_weights ? stream_ : faltung::calling_thread();
    const faltung::Buffer<T> buffer(home, values.size());
    const std::vector<T> converted(values.begin(), values.end());
    home.copy(buffer, converted).synchronize();
    return faltung::tensor(buffer, extents);
  }

  template <class In, class Filter, class Out>
  Job make_job(const In& in, const Filter& filter, const Out& out, const faltung::Options& options) const {
    std::shared_ptr<faltung::Plan<>> plan;
    const double plan_ms = wall_ms(
        [&] { plan = std::make_shared<faltung::Plan<>>(faltung::plan_correlate(exec_, in, filter, out, options)); });
    return {[=, this] { (*plan)(exec_, in, out); }, [=, this] { faltung::correlate(exec_, in, filter, out, options); },
            plan->describe(), plan->workspace_bytes(), plan_ms};
  }

  std::shared_ptr<void> owner_;  // what exec_ borrows: a Stream, or Kokkos itself
  Exec exec_;
  StreamRef stream_;
  int threads_;
  const Settings& settings_;
};

template <class Exec>
std::unique_ptr<Library> on_kokkos(const Settings& settings) {
  setenv("KOKKOS_NUM_THREADS", std::to_string(settings.threads).c_str(), 1);
  const auto kokkos = std::make_shared<Kokkos::ScopeGuard>();
  const Exec exec;
  return std::make_unique<LibraryOn<Exec>>(kokkos, exec, stream_of(exec), exec.concurrency(), settings);
}

}  // namespace

std::unique_ptr<Library> Library::open(const Settings& settings) {
  using Host = Kokkos::DefaultHostExecutionSpace;
  if (settings.through_kokkos && !settings.gpu) return on_kokkos<Host>(settings);
  if (settings.through_kokkos) {
    if (std::is_same_v<Kokkos::DefaultExecutionSpace, Host>) {
      throw std::runtime_error(
          "this build's Kokkos has no GPU space: use --device host, or set Kokkos_ROOT and rebuild");
    }
    return on_kokkos<Kokkos::DefaultExecutionSpace>(settings);
  }
  if (settings.gpu) {
    const auto stream = std::make_shared<faltung::Stream>(faltung::Device::gpu());
    return std::make_unique<LibraryOn<StreamRef>>(stream, *stream, *stream, 1, settings);
  }
#ifdef _OPENMP
  omp_set_num_threads(settings.threads);
#else
  if (settings.threads > 1) throw std::runtime_error("this build has no OpenMP, so --threads must be 1");
#endif
  const StreamRef here = faltung::calling_thread();
  return std::make_unique<LibraryOn<StreamRef>>(nullptr, here, here, settings.threads, settings);
}

}  // namespace bench
