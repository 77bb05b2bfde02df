// The transforms of the host, through FFTW's interface.
#pragma once

#include <vector>

#include <faltung/detail/model/basics.hpp>

namespace faltung::detail::fft {

/// A row-major tile in memory: `count` planes of `points`, with a gap after each where they would otherwise compete
/// for the same cache sets. A tile of one axis is one plane.
struct Planes {
  Index count = 1;
  Index points = 1;

  Index pitch() const { return count > 1 && points % 32 == 0 ? points + 8 : points; }
  Index size() const { return count * pitch(); }
};

/// The unscaled complex transforms of a tile. Each pass transforms the slowest axis, and writes it as the fastest into
/// the other of two arrays: FFTW vectorises that well without measuring, which it does not do for a whole tile.
/// Any number of threads may make and run them. FFTW's plans are kept for the life of the process.
class Fftw {
 public:
  /// The extents are above 1.
  Fftw(std::vector<Index> extents, bool doubles);

  const Planes& planes() const { return planes_; }

  /// The points that each of the two arrays must have room for. They are aligned to 64 bytes.
  Index room() const { return room_; }

  /// Transforms `data`, and leaves the two pointers such that `data` is the result.
  void run(void*& data, void*& spare, bool inverse) const;

 private:
  bool doubles_;
  Planes planes_;
  Index room_ = 1;
  std::vector<void*> forward_;
  std::vector<void*> inverse_;
};

}  // namespace faltung::detail::fft
