// The faltung_expr functions.
#include "builder.hpp"

#include <algorithm>
#include <atomic>
#include <complex>
#include <exception>
#include <utility>

#include "core/step/recording.hpp"
#include "descriptors.hpp"

namespace faltung::detail::c {
namespace {

/// A function may itself evaluate another step, so a thread's builders nest.
class Builder {
 public:
  Builder() : outer_(std::exchange(current_, this)) {}
  Builder(const Builder&) = delete;
  Builder& operator=(const Builder&) = delete;
  ~Builder() { current_ = outer_; }

  /// What `work(builder)` gives, or zeros if there is no builder or it has met an error.
  template <class Work>
  static auto attempt(const Work& work) noexcept {
    decltype(work(*current_)) result{};
    try {
      if (current_ != nullptr && !current_->error_) result = work(*current_);
    } catch (...) {
      current_->error_ = std::current_exception();
    }
    return result;
  }

  static const Builder& current(std::string_view name) {
    if (current_ == nullptr) reject(name, ": it has an expression, but no function is being recorded");
    return *current_;
  }

  faltung_expr add(Expr x) {
    nodes_.push_back(std::move(x));
    return {number_, std::ssize(nodes_) - 1};
  }

  const Expr& at(const faltung_expr& x, std::string_view name) const {
    if (x.builder != number_ || x.node < 0 || x.node >= std::ssize(nodes_))
      reject(name, ": an expression was never set, or is from another function, or from an earlier call of this one");
    return nodes_[x.node];
  }

  std::vector<Expr> call(faltung_function function, void* context, const std::vector<Expr>& inputs,
                         std::size_t results) {
    std::vector<faltung_expr> given;
    given.reserve(inputs.size());
    for (const Expr& input : inputs) given.push_back(add(input));
    std::vector<faltung_expr> set(results);
    function(given.data(), set.data(), context);
    if (error_) std::rethrow_exception(error_);
    std::vector<Expr> found;
    for (std::size_t n = 0; n < results; ++n) found.push_back(at(set[n], step::name_of("output", n)));
    return found;
  }

 private:
  static inline thread_local Builder* current_ = nullptr;
  static inline std::atomic<std::uint64_t> count_ = 0;

  Builder* outer_;
  std::uint64_t number_ = ++count_;
  std::vector<Expr> nodes_;
  std::exception_ptr error_;
};

template <class Make, class... Operands>
faltung_expr record(const char* name, const Make& make, const Operands&... operands) {
  return Builder::attempt([&](Builder& builder) { return builder.add(make(builder.at(operands, name)...)); });
}

template <class... Operands>
faltung_expr operate(Op op, const Operands&... operands) {
  return record(
      step::name_of(op), [&](const auto&... x) { return step::operate(op, {x...}); }, operands...);
}

faltung_expr filter(Operation operation, const faltung_expr& x, const faltung_filter* filter,
                    const faltung_options* options) {
  return record(
      "filter",
      [&](const Expr& own) {
        return step::filter(operation, own, read_filter(filter, read_bank_axes(options)), read_options(options));
      },
      x);
}

}  // namespace

Expr expr_of(const faltung_expr& x, const char* name) { return Builder::current(name).at(x, name); }

void fail_builder(const char* problem) noexcept {
  Builder::attempt([&](const Builder& /*builder*/) -> int { reject(problem); });
}

step::Function function_of(faltung_function function, void* context, std::size_t results) {
  if (function == nullptr) reject("function: it is a null pointer");
  return {-1, [=](const std::vector<Expr>& inputs) { return Builder().call(function, context, inputs, results); }};
}

}  // namespace faltung::detail::c

using faltung::Expr;
using namespace faltung::detail;
using namespace faltung::detail::c;

faltung_expr faltung_expr_number(double value) {
  return record("number", [&] { return Expr(value); });
}

faltung_expr faltung_expr_integer(int64_t value) {
  return record("number", [&] { return Expr(value); });
}

faltung_expr faltung_expr_complex(double real, double imag) {
  return record("number", [&] { return Expr(std::complex(real, imag)); });
}

faltung_expr faltung_expr_correlate(faltung_expr x, const faltung_filter* filter, const faltung_options* options) {
  return c::filter(Operation::correlate, x, filter, options);
}

faltung_expr faltung_expr_convolve(faltung_expr x, const faltung_filter* filter, const faltung_options* options) {
  return c::filter(Operation::convolve, x, filter, options);
}

faltung_expr faltung_expr_shift(faltung_expr x, const faltung_list* offsets, const faltung_options* options) {
  return record(
      "shift",
      [&](const Expr& own) {
        return shift(own, read_list(required(offsets, "offsets"), "offsets"), read_options(options));
      },
      x);
}

faltung_expr faltung_expr_position(faltung_expr x, int axis) {
  return record(
      "position", [&](const Expr& own) { return position(own, axis); }, x);
}

faltung_expr faltung_expr_along(faltung_expr x, int axis, int rank) {
  return record(
      "along", [&](const Expr& own) { return own.along(axis, rank); }, x);
}

faltung_expr faltung_expr_cast(faltung_expr x, int type) {
  return record(
      "cast", [&](const Expr& own) { return step::cast(own, read_type(type, "cast")); }, x);
}

faltung_expr faltung_expr_reduce(faltung_expr x, int reduction) {
  return record(
      "reduce", [&](const Expr& own) { return reduce(own, read_reduction(reduction)); }, x);
}

void faltung_expr_pullback(faltung_function function, void* context, const faltung_expr* inputs, int input_count,
                           const faltung_expr* cotangents, int result_count, faltung_expr* gradients) {
  if (gradients != nullptr) std::fill_n(gradients, greater(input_count, 0), faltung_expr{});
  Builder::attempt([&](Builder& builder) {
    if (function == nullptr || inputs == nullptr || cotangents == nullptr || gradients == nullptr || input_count < 1 ||
        result_count < 1)
      reject("pullback: it needs a function, and at least one input, cotangent and gradient");
    std::vector<Expr> arguments;
    for (const auto& list : {std::span(inputs, input_count), std::span(cotangents, result_count)}) {
      for (const faltung_expr& x : list) arguments.push_back(builder.at(x, "pullback"));
    }
    const auto call = [&](const std::vector<Expr>& variables) {
      return builder.call(function, context, variables, result_count);
    };
    for (Expr& gradient : step::pull_back({input_count, call}, arguments, input_count))
      *gradients++ = builder.add(std::move(gradient));
    return true;
  });
}

faltung_list faltung_expr_extents(faltung_expr x) {
  return Builder::attempt([&](const Builder& builder) { return list_of(builder.at(x, "extents").extents()); });
}

faltung_expr faltung_expr_negate(faltung_expr x) { return operate(Op::negate, x); }
faltung_expr faltung_expr_abs(faltung_expr x) { return operate(Op::abs, x); }
faltung_expr faltung_expr_sqrt(faltung_expr x) { return operate(Op::sqrt, x); }
faltung_expr faltung_expr_floor(faltung_expr x) { return operate(Op::floor, x); }
faltung_expr faltung_expr_conj(faltung_expr x) { return operate(Op::conj, x); }
faltung_expr faltung_expr_real(faltung_expr x) { return operate(Op::real, x); }
faltung_expr faltung_expr_imag(faltung_expr x) { return operate(Op::imag, x); }
faltung_expr faltung_expr_isnan(faltung_expr x) { return operate(Op::isnan, x); }
faltung_expr faltung_expr_not(faltung_expr x) { return operate(Op::logical_not, x); }
faltung_expr faltung_expr_exp(faltung_expr x) { return operate(Op::exp, x); }
faltung_expr faltung_expr_log(faltung_expr x) { return operate(Op::log, x); }
faltung_expr faltung_expr_sin(faltung_expr x) { return operate(Op::sin, x); }
faltung_expr faltung_expr_cos(faltung_expr x) { return operate(Op::cos, x); }
faltung_expr faltung_expr_tanh(faltung_expr x) { return operate(Op::tanh, x); }

faltung_expr faltung_expr_add(faltung_expr a, faltung_expr b) { return operate(Op::add, a, b); }
faltung_expr faltung_expr_subtract(faltung_expr a, faltung_expr b) { return operate(Op::subtract, a, b); }
faltung_expr faltung_expr_multiply(faltung_expr a, faltung_expr b) { return operate(Op::multiply, a, b); }
faltung_expr faltung_expr_divide(faltung_expr a, faltung_expr b) { return operate(Op::divide, a, b); }
faltung_expr faltung_expr_remainder(faltung_expr a, faltung_expr b) { return operate(Op::remainder, a, b); }
faltung_expr faltung_expr_min(faltung_expr a, faltung_expr b) { return operate(Op::min, a, b); }
faltung_expr faltung_expr_max(faltung_expr a, faltung_expr b) { return operate(Op::max, a, b); }
faltung_expr faltung_expr_pow(faltung_expr a, faltung_expr b) { return operate(Op::pow, a, b); }
faltung_expr faltung_expr_atan2(faltung_expr a, faltung_expr b) { return operate(Op::atan2, a, b); }
faltung_expr faltung_expr_less(faltung_expr a, faltung_expr b) { return operate(Op::less, a, b); }
faltung_expr faltung_expr_less_equal(faltung_expr a, faltung_expr b) { return operate(Op::less_equal, a, b); }
faltung_expr faltung_expr_greater(faltung_expr a, faltung_expr b) { return operate(Op::greater, a, b); }
faltung_expr faltung_expr_greater_equal(faltung_expr a, faltung_expr b) { return operate(Op::greater_equal, a, b); }
faltung_expr faltung_expr_equal(faltung_expr a, faltung_expr b) { return operate(Op::equal, a, b); }
faltung_expr faltung_expr_not_equal(faltung_expr a, faltung_expr b) { return operate(Op::not_equal, a, b); }
faltung_expr faltung_expr_and(faltung_expr a, faltung_expr b) { return operate(Op::logical_and, a, b); }
faltung_expr faltung_expr_or(faltung_expr a, faltung_expr b) { return operate(Op::logical_or, a, b); }

faltung_expr faltung_expr_fma(faltung_expr a, faltung_expr b, faltung_expr c) { return operate(Op::fma, a, b, c); }

faltung_expr faltung_expr_where(faltung_expr condition, faltung_expr a, faltung_expr b) {
  return operate(Op::where, condition, a, b);
}
