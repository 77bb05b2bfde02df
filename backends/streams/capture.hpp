#pragma once

#include <cstdint>
#include <memory>
#include <optional>

#include <faltung/runtime/stream.hpp>

namespace faltung::detail {

/// The number of the capture that `stream` is in, if any. The caller has just looked up its device's state.
std::optional<std::uint64_t> capture_of(StreamRef stream);

/// Keeps `owner` until the graph that `stream` is recording has gone, with all its copies and their launches. `capture`
/// is the number of that capture.
void keep_for_graph(StreamRef stream, std::uint64_t capture, std::shared_ptr<const void> owner);

}  // namespace faltung::detail
