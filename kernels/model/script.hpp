// Pointwise arithmetic as data, for the prebuilt kernels that interpret it.
#pragma once

#include <faltung/detail/model/word.hpp>

namespace faltung::detail::formula {

/// It travels as a kernel's parameter, so all its lists are short.
struct Script {
  static constexpr int most_arrays = 12;
  static constexpr int most_numbers = 32;
  static constexpr int most_lines = 160;
  static constexpr int slots = 16;

  /// A Term. Its operands and its result are slots, and the first operand of a load, a number or a position is its
  /// index.
  struct Line {
    Op op;
    ElementType type;
    ElementType operand_type;
    unsigned char result;
    unsigned char operands[3];
  };

  struct Array {
    void* data;
    Index strides[max_rank];
    ElementType type;
    unsigned char slot;  ///< that is stored to it
  };

  Word numbers[most_numbers];
  Array arrays[most_arrays];  ///< those that are stored come first
  Index extents[max_rank];
  Line lines[most_lines];
  Index size;
  int rank;
  int line_count;
  int stores;

  /// Does element n.
  FALTUNG_INLINE void operator()(Index n) const {
    Index position[max_rank] = {};
    FALTUNG_NO_UNROLL
    for (int a = rank - 1; a > 0; --a) {
      const Index rest = (n | extents[a]) >> 32 == 0 ? unsigned(n) / unsigned(extents[a]) : n / extents[a];
      position[a] = n - rest * extents[a];
      n = rest;
    }
    position[0] = n;

    Word slot[slots];
    FALTUNG_NO_UNROLL
    for (int k = 0; k < line_count; ++k) {
      const Line line = lines[k];
      const int first = line.operands[0];
      Word word;
      if (line.op == Op::load) {
        visit(arrays[first], position, [&](const auto& element) { word = Word::of(element); });
      } else if (line.op == Op::number) {
        word = numbers[first];
      } else if (line.op == Op::position) {
        word = Word::of(Int64{position[first]});
      } else if (line.op == Op::convert) {
        word = converted(slot[first], line.operand_type, line.type);
      } else {
        word = operated(line.op, line.operand_type, slot[first], slot[line.operands[1]], slot[line.operands[2]]);
      }
      slot[line.result] = word;
    }
    FALTUNG_NO_UNROLL
    for (int k = 0; k < stores; ++k) {
      visit(arrays[k], position, [&](auto& element) { assign(element, slot[arrays[k].slot]); });
    }
  }

 private:
  template <class T>
  FALTUNG_INLINE static void assign(T& element, const Word& word) {
    element = word.as<T>();
  }

  template <class Function>
  FALTUNG_INLINE void visit(const Array& array, const Index* position, const Function& function) const {
    Index offset = 0;
    FALTUNG_NO_UNROLL
    for (int a = 0; a < rank; ++a) offset += position[a] * array.strides[a];
    with_type(array.type, [&](auto tag) { function(static_cast<typename decltype(tag)::Type*>(array.data)[offset]); });
  }
};

static_assert(sizeof(Script) < 3000);

}  // namespace faltung::detail::formula
