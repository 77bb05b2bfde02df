// The loops that call a source or a sink around the host's native kernels.
#pragma once

#include <faltung/detail/model/cuboids.hpp>
#include <faltung/detail/portable/place.hpp>

namespace faltung::detail::portable {

template <class Sum, class Input, class Output>
class HostCuboids final : public host::CuboidAccess {
 public:
  HostCuboids(const Problem& problem, const Input& input, const Output& output)
      : problem_(problem), last_(problem.rank - 1), input_(input), output_(output) {}

  void read(const host::Cuboid& cuboid) const override {
    for_each_row(cuboid, input_.origin, Input::Place::is_unit(problem_.axes[last_]),
                 [&](const auto& place, Sum& sum) { sum = input_.load(place); });
  }

  void write(const host::Cuboid& cuboid) const override {
    output_.visit([&](const auto& output) {
      for_each_row(cuboid, output_.origin, output_.is_unit(problem_.axes[last_]),
                   [&](const auto& place, const Sum& sum) { output.store(place, sum); });
    });
  }

 private:
  template <class Place, class Visit>
  void for_each_row(const host::Cuboid& cuboid, Place corner, bool is_unit, const Visit& visit) const {
    for (int a = 0; a <= last_; ++a) corner = corner.moved(problem_.axes[a], cuboid.first[a]);
    const Index count = cuboid.extents[last_];
    Index at[max_rank] = {};
    Sum* sums = static_cast<Sum*>(cuboid.sums);
    for (int a = last_; a >= 0;) {
      const auto along = [&](const auto& axis, Sum* __restrict row) {
        const Place first = corner;
        for (Index i = 0; i < count; ++i) visit(first.moved(axis, i), row[i]);
      };
      is_unit ? along(UnitAxis{}, sums) : along(problem_.axes[last_], sums);
      for (a = last_ - 1; a >= 0; --a) {
        const Index step = at[a] + 1 < cuboid.extents[a] ? 1 : -at[a];
        at[a] += step;
        corner = corner.moved(problem_.axes[a], step);
        sums += step * cuboid.strides[a];
        if (step > 0) break;
      }
    }
  }

  const Problem& problem_;
  int last_;
  const Input& input_;
  const Output& output_;
};

}  // namespace faltung::detail::portable
