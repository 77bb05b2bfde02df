#include "trial.hpp"

#include <sys/mman.h>
#include <unistd.h>

#include <cmath>
#include <cstring>
#include <sstream>
#include <stdexcept>
#include <vector>

#include "kernels/host/blockwise.hpp"
#include "kernels/host/sums.hpp"

namespace faltung::detail::host {
namespace {

/// Elements between two pages that cannot be touched, flush with one of them.
class GuardedArray {
 public:
  GuardedArray(ElementType type, Index size, bool at_end)
      : type_(type), size_(size), mapped_(round_up(bytes() + 1, page_) + 2 * page_) {
    mapping_ = static_cast<Byte*>(mmap(nullptr, mapped_, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0));
    if (mapping_ == MAP_FAILED || mprotect(mapping_ + page_, mapped_ - 2 * page_, PROT_READ | PROT_WRITE) != 0) {
      throw std::runtime_error("no memory for a test's array");
    }
    data_ = at_end ? mapping_ + mapped_ - page_ - bytes() : mapping_ + page_;
  }
  GuardedArray(const GuardedArray&) = delete;
  GuardedArray& operator=(const GuardedArray&) = delete;
  ~GuardedArray() { munmap(mapping_, mapped_); }

  Index size() const { return size_; }
  Index bytes() const { return size_ * size_of(type_); }
  Byte* at(Index n) const { return data_ + n * size_of(type_); }
  Complex<double> value(Index n) const { return load_as<Complex<double>>(data_, type_, n); }

  /// Integers have `integer_bits` bits. About one element in `rarity` is `special`, if that is not 0.
  void randomize(Dice& dice, int integer_bits, Index rarity, double special) {
    with_type(type_, [&](auto tag) {
      using T = typename decltype(tag)::Type;
      for (Index n = 0; n < size_; ++n) {
        T& element = reinterpret_cast<T*>(data_)[n];
        if constexpr (is_integer<T>) {
          element = static_cast<T>(static_cast<Int64>(dice.bits()) >> (64 - integer_bits));
        } else {
          element = convert<T>(Complex<double>{3 * dice.signed_unit(), is_complex<T> ? dice.signed_unit() : 0});
        }
        if (rarity != 0 && dice.one_in(rarity)) element = convert<T>(special);
      }
    });
  }

 private:
  Index page_ = sysconf(_SC_PAGESIZE);
  ElementType type_;
  Index size_;
  Index mapped_;
  Byte* mapping_;
  Byte* data_;
};

/// The elements that a view spans, and which of them is its element 0.
struct Footprint {
  Index size = 1;
  Index origin = 0;

  Footprint(const Problem& problem, Index Axis::*extent, Index Axis::*stride) {
    for (int a = 0; a < problem.rank; ++a) {
      const Index distance = (problem.axes[a].*extent - 1) * problem.axes[a].*stride;
      size += magnitude(distance);
      origin += greater<Index>(-distance, 0);
    }
  }
};

/// The sign and the payload of a NaN are no part of the contract.
bool same_part(double a, double b) { return bit_cast<UInt64>(a) == bit_cast<UInt64>(b) || (a != a && b != b); }

/// It is -1 if there is none.
Index first_difference(ElementType type, const GuardedArray& a, const GuardedArray& b) {
  for (Index n = 0; n < a.size(); ++n) {
    if (std::memcmp(a.at(n), b.at(n), size_of(type)) == 0) continue;
    if (holds_integers(type) || !same_part(a.value(n).real, b.value(n).real) ||
        !same_part(a.value(n).imag, b.value(n).imag))
      return n;
  }
  return -1;
}

std::string text_of(const Problem& problem) {
  std::ostringstream text;
  const auto number = [](auto value) { return static_cast<int>(value); };
  text << "form " << number(problem.form) << ", types " << number(problem.input_type) << ' '
       << number(problem.weight_type) << ' ' << number(problem.sum_type) << ' ' << number(problem.output_type)
       << ", renormalize " << problem.renormalize << ", alpha " << problem.alpha.real << ", beta " << problem.beta.real;
  for (int a = 0; a < problem.rank; ++a) {
    const Axis& axis = problem.axes[a];
    text << "\n  " << axis.input_extent << " by " << axis.input_stride << " to " << axis.output_extent << " by "
         << axis.output_stride << ", bank " << axis.bank_stride;
    if (!axis.filtered) continue;
    text << ", " << axis.taps << " taps from " << axis.origin << ", step " << axis.step << ", dilation "
         << axis.dilation << ", sides " << number(axis.low) << ' ' << number(axis.high);
  }
  return text.str();
}

/// Arrays in the place of a source and a sink.
class ArrayAccess final : public CuboidAccess {
 public:
  ArrayAccess(const Problem& problem, const Operands& operands) : problem_(problem), operands_(operands) {}

  void read(const Cuboid& samples) const override {
    for_each(samples, &Axis::input_stride,
             [&]<class Sum>(Sum& sum, Index at) { sum = load_as<Sum>(operands_.input, problem_.input_type, at); });
  }

  void write(const Cuboid& outputs) const override {
    for_each(outputs, &Axis::output_stride, [&]<class Sum>(const Sum& sum, Index at) {
      Scaling<Sum>::of(problem_.alpha, problem_.beta).store_as(operands_.output, problem_.output_type, at, sum);
    });
  }

 private:
  template <class Visit>
  void for_each(const Cuboid& cuboid, Index Axis::*stride, const Visit& visit, int a = 0, Index own = 0,
                Index at = 0) const {
    if (a == problem_.rank) {
      const auto as = [&]<class Real>(Real) {
        holds_complex(problem_.sum_type) ? visit(static_cast<Complex<Real>*>(cuboid.sums)[own], at)
                                         : visit(static_cast<Real*>(cuboid.sums)[own], at);
      };
      return holds_doubles(problem_.sum_type) ? as(0.0) : as(0.0F);
    }
    for (Index i = 0; i < cuboid.extents.at(a); ++i)
      for_each(cuboid, stride, visit, a + 1, own + i * cuboid.strides.at(a),
               at + (cuboid.first.at(a) + i) * (problem_.axes[a].*stride));
  }

  const Problem& problem_;
  const Operands& operands_;
};

/// One task after the other, the last first: any order must do.
void run_backwards(const void* /*context*/, int tasks, Task task) {
  while (tasks-- > 0) task.function(task.data, tasks);
}

}  // namespace

std::string try_problem(const Problem& problem, Dice& dice, const InstructionSet& set, const Threads& threads) {
  const Footprint in(problem, &Axis::input_extent, &Axis::input_stride);
  const Footprint out(problem, &Axis::output_extent, &Axis::output_stride);
  Index weight_count = problem.weight_count() + (problem.renormalize ? 1 : 0);
  for (int a = 0; a < problem.rank; ++a)
    weight_count += (problem.axes[a].output_extent - 1) * problem.axes[a].bank_stride;

  GuardedArray input(problem.input_type, in.size, dice.one_in(2));
  GuardedArray weights(problem.weight_type, weight_count, true);
  GuardedArray output(problem.output_type, out.size, dice.one_in(2));
  const GuardedArray expected(problem.output_type, out.size, false);
  const double specials[] = {std::nan(""), std::nan(""), HUGE_VAL, -0.0};
  const Index rarity = problem.renormalize || dice.one_in(4) ? Index{2} << dice.between(0, 12) : 0;
  input.randomize(dice, dice.one_in(2) ? 8 : 64, rarity, specials[dice.between(0, 3)]);
  weights.randomize(dice, dice.one_in(2) ? 3 : static_cast<int>(dice.between(4, 64)),
                    problem.form == Form::sparse ? 2 : 50, 0);
  output.randomize(dice, 64, 50, std::nan(""));
  std::memcpy(expected.at(0), output.at(0), output.bytes());

  const Operands oracle{input.at(in.origin), expected.at(out.origin), weights.at(0), weights.at(0)};
#ifdef FALTUNG_ALWAYS_FMA
  run_general(problem, oracle, {});
#else
  set.with_fma ? run_general(problem, oracle, {}) : run_without_fma(problem, oracle);
#endif
  const std::vector<Byte> old(output.at(0), output.at(output.size()));
  const auto failure_of = [&](const std::string& name, const auto& sum) {
    std::copy(old.begin(), old.end(), output.at(0));
    sum(Operands{oracle.input, output.at(out.origin), oracle.weights, oracle.weights});
    const Index n = first_difference(problem.output_type, output, expected);
    if (n < 0) return std::string();
    std::ostringstream text;
    text.precision(17);
    text << name << " on " << threads.count << " threads: offset " << n - out.origin << " holds ("
         << output.value(n).real << ", " << output.value(n).imag << "), not (" << expected.value(n).real << ", "
         << expected.value(n).imag << ")\n"
         << text_of(problem);
    return text.str();
  };
  std::string failures;
  for (const Kernels kernels : {Kernels::tiles, Kernels::gathering}) {
    const Sums sums(as_summed(problem, oracle, threads), problem, oracle.weights, set, threads.count, kernels);
    if (!set.with_fma && sums.name() == "general") continue;  // which has FMA in any set
    failures += failure_of(sums.name(), [&](const Operands& own) { sums.run(problem, own, threads); });
  }
  if (&set == &instruction_set() && set.with_fma && Blockwise::suits(problem)) {
    const Blockwise blocks(problem, {dice.one_in(2), dice.one_in(2)}, oracle.weights, threads.count,
                           Compilation::if_available);
    failures +=
        failure_of("blockwise", [&](const Operands& own) { blocks.run(own, ArrayAccess(problem, own), threads); });
  }
  const auto nonzero = problem.form == Form::sparse ? nonzero_weights(problem, oracle.weights) : std::vector<Index>();
  if (!set.has_strips ||
      !Strips::may_suit(problem, problem.form == Form::sparse ? std::ssize(nonzero) : problem.weight_count()))
    return failures;
  const auto strips = Strips::of({problem, set.vector_bytes, nonzero, threads.count, dice.one_in(2), dice.one_in(2)});
  return strips ? failures + failure_of("strips", [&](const Operands& own) { strips->run(own, threads); }) : failures;
}

std::string try_seeds(UInt64 first, int count, double work, const InstructionSet& set, Problem (*draw)(Dice&, double)) {
  for (UInt64 seed = first; seed < first + count; ++seed) {
    Dice dice(seed);
    const Problem problem = draw(dice, work);
    const Threads threads{static_cast<int>(dice.one_in(3) ? 1 : dice.between(2, 9)), run_backwards};
    const std::string failure = try_problem(problem, dice, set, threads);
    if (!failure.empty()) return "seed " + std::to_string(seed) + ", " + failure;
  }
  return {};
}

}  // namespace faltung::detail::host
