#include "replay.hpp"

std::function<void()> record(faltung::StreamRef /*stream*/, std::function<void()> enqueue) { return enqueue; }
