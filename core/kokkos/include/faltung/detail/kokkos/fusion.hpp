// The portable engine as it is compiled in a user's file: for functors and unusual element types.
#pragma once

#include <faltung/detail/call.hpp>
#include <faltung/detail/filter_operand.hpp>
#include <faltung/detail/kokkos/fused_types.hpp>
#include <faltung/detail/portable/host_cuboids.hpp>
#include <faltung/detail/portable/kernels.hpp>

namespace faltung::detail::portable {

/// Throws the Error for a plan whose weights the kernels of a `Plan<>` were not compiled for.
[[noreturn]] FALTUNG_API void refuse_weights(const Problem& problem);

/// The Fusion of one call. Shape is a FilterShape or AnyFilter.
template <class Exec, class Shape, class Input, class Output, bool with_fma = host_has_fma || !is_host<Exec>>
class FusedKernels final : public Fusion {
 public:
  FusedKernels(const Exec& exec, const Input& input, const Output& output)
      : exec_(exec), input_(input), output_(output) {
    has_source = is_source<Input>;
    has_sink = is_sink<Output>;
    for_each_types([&]<class Types>(Tag<Types>) {
      sum_bytes = greater<int>(sum_bytes, sizeof(typename Types::Sum));
      weight_bytes = greater<int>(weight_bytes, sizeof(typename Types::Weight));
      return false;
    });
  }

  void launch(const Tiler& tiler, const Operands& operands) const override {
    const Problem& problem = tiler.problem;
    with_work(problem, operands, [&]<class Kernels>(Tag<Kernels>, const auto& work) {
      using Sum = decltype(work.fill);
      if (!problem.staged_input) return Kernels::run(exec_, tiler, work);
      const UnstageKernel<Sum, decltype(work.output)> kernel{problem, static_cast<const Sum*>(operands.input),
                                                             work.output};
      for_each_index(exec_, problem.output_count(), kernel);
    });
  }

  std::string describe(const Tiler& tiler) const override {
    std::string text;
    with_work(tiler.problem, Operands{},
              [&]<class Kernels>(Tag<Kernels>, const auto& work) { text = Kernels::describe(exec_, tiler, work); });
    return text;
  }

  void lend([[maybe_unused]] const Problem& problem, [[maybe_unused]] const Operands& operands,
            [[maybe_unused]] const std::function<void(const host::CuboidAccess&)>& use) const override {
    if constexpr (is_host<Exec>) {
      with_work(problem, operands, [&]<class Kernels, class Fused>(Tag<Kernels>, const Fused& work) {
        using Sum = typename Fused::Arithmetic::Sum;
        if constexpr (std::is_floating_point_v<Sum> || is_complex<Sum>)
          use(HostCuboids<Sum, typename Fused::Input, typename Fused::Output>(problem, work.input, work.output));
      });
    }
  }

  void pack([[maybe_unused]] const Packing& packing, [[maybe_unused]] void* packed,
            [[maybe_unused]] bool on_host) const override {
    if constexpr (!guesses) {
      if constexpr (!is_standard<Given>) {
        UnusualWeights<Given>::check(packing);
        const PackKernel<Given> kernel{packing, static_cast<Given*>(packed)};
        if (!on_host) return for_each_index(exec_, packing.size(), kernel);
        for (Index n = 0; n < packing.size(); ++n) kernel(n);
      }
    }
  }

 private:
  using Sample = ValueOf<Input>;
  using Out = ValueOf<Output>;
  using Given = typename Shape::Value;
  static constexpr bool guesses = std::is_void_v<Given>;  ///< only the run time knows the weights' type

  template <class Types>
  static constexpr bool reaches_output() {
    if constexpr (!Types::valid) {
      return false;
    } else if constexpr (is_sink<Output>) {
      return takes_value<decltype(Output::functor), typename Types::Value>(AxesOf<decltype(Output::view)>{});
    } else {
      return MadeFrom<Out, typename Types::Value>;
    }
  }

  /// Calls `function(Tag<SumTypes>)` for each plausible type of weights, until it returns true.
  template <class Function>
  static bool for_each_types(const Function& function) {
    const auto attempt = [&]<class Weight>(Tag<Weight>) {
      using Types = SumTypes<Sample, Weight, Out>;
      if constexpr (reaches_output<Types>()) {
        return function(Tag<Types>{}) || for_wider_sums<Types>(function);
      } else {
        static_assert(guesses || Types::valid,
                      "faltung: weight * sample must give a type that a sample converts to, and that can be "
                      "multiplied by a weight again");
        static_assert(guesses || !Types::valid,
                      "faltung: the output's elements must be constructible from a sum, and the functor of a sink "
                      "must take an index for each axis and then a sum");
        return false;
      }
    };
    if constexpr (!guesses) {
      return attempt(Tag<Given>{});
    } else {
      if constexpr (ComplexNumber<Sample> || ComplexNumber<Out>) {
        if (attempt(Tag<Kokkos::complex<float>>{}) || attempt(Tag<Kokkos::complex<double>>{})) return true;
      }
      return attempt(Tag<float>{}) || attempt(Tag<double>{}) || attempt(Tag<std::int64_t>{});
    }
  }

  template <class Types, class Function>
  static bool for_wider_sums([[maybe_unused]] const Function& function) {
    using Sum = typename Types::Sum;
    if constexpr (!Types::standard || has_double_precision<Sum>) {
      return false;
    } else if constexpr (is_integer<Sum>) {
      return function(Tag<WiderSums<Types, Int128>>{}) || function(Tag<WiderSums<Types, Int1024>>{});
    } else {
      return function(Tag<WiderSums<Types, CommonOf<Sum, double>>>{});
    }
  }

  template <class Types>
  auto make_input([[maybe_unused]] const Problem& problem, [[maybe_unused]] const void* data) const {
    using Sum = typename Types::Sum;
    if constexpr (is_source<Input>) {
      using Source = SourceInput<Sum, decltype(Input::view), decltype(Input::functor)>;
      return Source{input_.functor, Source::Place::origin(problem, Side::input)};
    } else if constexpr (Types::standard) {
      return ArrayInput<Sum, Element<Sample>>{static_cast<const Element<Sample>*>(data)};
    } else {
      return UnusualInput<Sum, Sample>{static_cast<const Sample*>(data)};
    }
  }

  template <class Types>
  auto make_output(const Problem& problem, [[maybe_unused]] void* data) const {
    using Sum = typename Types::Sum;
    using Value = typename Types::Value;
    if constexpr (is_sink<Output>) {
      using Scale = Conditional<Types::standard, Scaling<Sum, with_fma>, UnusualScaling<Sum, Sum, Sum>>;
      using Sink = SinkOutput<Sum, Value, Scale, decltype(Output::view), decltype(Output::functor)>;
      return Sink{output_.functor, Scale::of(problem.alpha, problem.beta), Sink::Place::origin(problem, Side::output)};
    } else if constexpr (Types::standard && is_standard<Out>) {
      using Scale = Scaling<Sum, with_fma>;
      return ArrayOutput<Sum, Element<Out>, Scale>{static_cast<Element<Out>*>(data),
                                                   Scale::of(problem.alpha, problem.beta)};
    } else {
      using Scale = UnusualScaling<Sum, Value, Conditional<is_standard<Out> && MadeFrom<Value, Out>, Value, Out>>;
      return ArrayOutput<Sum, Out, Scale>{static_cast<Out*>(data), Scale::of(problem.alpha, problem.beta)};
    }
  }

  /// Tiles cost compile time, so a guess at the weights gets them only where it is a likely one.
  template <class Arithmetic>
  static constexpr Effort effort() {
    constexpr bool likely = !Arithmetic::renormalizes && std::is_floating_point_v<typename Arithmetic::Weight>;
    return !guesses || likely ? usual_effort<Arithmetic> : Effort::general;
  }

  /// Calls `function(Tag<Kernels>, work)` for the kernels of `problem`, or throws if there are none.
  template <class Function>
  void with_work(const Problem& problem, const Operands& operands, const Function& function) const {
    const bool served = for_each_types([&]<class Types>(Tag<Types>) {
      if (!Types::serves(problem)) return false;
      with_arithmetic<Types>(problem, operands, function);
      return true;
    });
    if (!served) refuse_weights(problem);
  }

  template <class Types, class Function>
  void with_arithmetic(const Problem& problem, const Operands& operands, const Function& function) const {
    using Sum = typename Types::Sum;
    using Weight = typename Types::Weight;
    const auto call = [&]<class Arithmetic>(Tag<Arithmetic>, const Sum& fill) {
      const auto input = make_input<Types>(problem, operands.input);
      const auto output = make_output<Types>(problem, operands.output);
      using Stageable = StageableOutput<Sum, std::remove_const_t<decltype(output)>>;
      using Fused = Work<Arithmetic, std::remove_const_t<decltype(input)>, Stageable>;
      const Fused work{input, Stageable{output, problem.staged_output ? static_cast<Sum*>(operands.output) : nullptr},
                       static_cast<const Weight*>(operands.weights), fill};
      constexpr bool usual = Types::standard && !Types::is_wider && (is_sink<Output> || is_standard<Out>);
      constexpr Effort chosen = usual ? effort<Arithmetic>() : Effort::general;
      function(Tag<Kernels<Exec, Fused, KnownOf<Shape, is_layout_left<Input>()>, chosen>>{}, work);
    };
    if constexpr (!Types::standard) {
      Unusual<Sum, Weight>::check(problem);
      call(Tag<Unusual<Sum, Weight>>{}, number_as<Sum>(problem.fill, "fill"));
    } else {
      if constexpr (!is_exact<Sum> && (Shape::form == Form::dense || Shape::form == Form::separable)) {
        if (problem.renormalize) return call(Tag<Renormalized<Sum, Weight, with_fma>>{}, problem.fill.as<Sum>());
      }
      call(Tag<Plain<Sum, Weight, with_fma>>{}, problem.fill.as<Sum>());
    }
  }

  const Exec& exec_;
  const Input& input_;
  const Output& output_;
};

/// Fills a row-major array with the values of a source.
template <class View, class Functor>
struct EvaluateKernel {
  static constexpr const char* label = "faltung::portable::evaluate";
  using Value = SourceValue<View, Functor>;

  Functor functor;
  IndicesOf<View> extents;
  Value* values;

  FALTUNG_INLINE void operator()(Index n) const {
    IndicesOf<View> place;
    Index rest = n;
    for (int a = int{View::rank} - 1; a >= 0; --a) {
      place.index[a] = rest % extents.index[a];
      rest /= extents.index[a];
    }
    new (values + n) Value(call_at(functor, place, AxesOf<View>{}));
  }
};

/// Appends a temporary with the extents and the type of `source` to the filter, as a row-major part.
FALTUNG_API void* add_temporary(FilterView& filter, const Executor& executor, const TensorView& source,
                                std::size_t element_bytes);

}  // namespace faltung::detail::portable

template <class Exec>
struct faltung::detail::FusionOn {
  template <class Shape, class Input, class Output>
  using Kernels = portable::FusedKernels<Exec, Shape, Input, Output>;

  /// Evaluates a source into one of the filter's temporaries, in order on `exec`, and appends that as a part.
  template <class View, class Functor>
  static void add_evaluated(FilterView& filter, const Exec& exec, const Executor& executor,
                            const FusedSource<View, Functor>& source) {
    using Value = SourceValue<View, Functor>;
    void* values = portable::add_temporary(filter, executor, erase(source), sizeof(Value));
    portable::EvaluateKernel<View, Functor> kernel{source.functor, {}, static_cast<Value*>(values)};
    for (int a = 0; a < int{View::rank}; ++a) kernel.extents.index[a] = static_cast<Index>(source.view.extent(a));
    portable::for_each_index(exec, static_cast<Index>(source.view.size()), kernel);
  }
};
