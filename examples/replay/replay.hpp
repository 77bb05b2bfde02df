// A graph belongs to the application, which makes it with its vendor's calls. The build picks one file of this folder.
#pragma once

#include <functional>

#include <faltung/runtime.hpp>

/// Returns a function that enqueues on `stream` what `enqueue` does: as one graph on a GPU.
std::function<void()> record(faltung::StreamRef stream, std::function<void()> enqueue);
