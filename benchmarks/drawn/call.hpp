// A call from anywhere in the interface, and the least that it must do.
#pragma once

#include <cstddef>
#include <string>
#include <vector>

#include <faltung/faltung.h>

#include "common/case.hpp"

namespace bench {

Index bytes_of(int type);
inline bool is_integer(int type) { return type <= FALTUNG_UINT64; }
inline bool is_complex(int type) { return type >= FALTUNG_COMPLEX64; }

/// The numbers as elements of a faltung_type.
std::vector<std::byte> as_elements(const std::vector<double>& numbers, int type);

struct Array : Layout {
  int type = FALTUNG_FLOAT32;

  Index bytes() const { return allocated * bytes_of(type); }
  faltung_tensor in(const std::byte* allocation) const;
};

struct Call {
  Array input;
  Array output;
  bool is_in_place = false;  ///< the two share their allocation
  int form = FALTUNG_DENSE;
  int weight_type = FALTUNG_FLOAT32;
  Index bank_axis = 0;
  Shape taps;                                ///< of each filter axis
  std::vector<std::vector<double>> weights;  ///< one array, or the factors
  faltung_options options = faltung_default_options();

  /// Those of one output. Zeros count only in a dense filter, and a separable filter's factors add up.
  Index counted_taps() const;

  /// Of the sectors of memory that it must read and write.
  double bytes(Index sector) const;

  /// Those of floats, or of doubles if the sums need more than 32 bits. A complex number has two parts, an integer of
  /// 64 bits two halves, and `renormalize` two sums.
  double multiply_adds() const;
  bool has_wide_sums() const;

  std::string text() const;
};

/// The filter of a Call.
class Filter {
 public:
  explicit Filter(const Call& call);
  faltung_filter view() const;

 private:
  const Call& call_;
  std::vector<std::vector<std::byte>> elements_;
  std::vector<faltung_tensor> parts_;
};

/// Call `number` of a seed. Its input has at most `most_bytes`.
Call draw_call(unsigned seed, unsigned number, Index most_bytes);

}  // namespace bench
