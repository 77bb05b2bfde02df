// A stand-in for NVRTC or hipRTC whose binary is one byte: whether two programs have been alive at once.
#include <atomic>
#include <chrono>
#include <cstddef>
#include <thread>

#define FALTUNG_JOIN(prefix, name) prefix##name
#define FALTUNG_NAME(prefix, name) FALTUNG_JOIN(prefix, name)
#define FALTUNG_RTC(name) FALTUNG_NAME(FALTUNG_RTC_PREFIX, name)

namespace {
std::atomic<int> alive = 0;
std::atomic<bool> met = false;
}  // namespace

extern "C" {

int FALTUNG_RTC(Version)(int* major, int* minor) {
  *major = 1;
  *minor = 0;
  return 0;
}

const char* FALTUNG_RTC(GetErrorString)(int) { return "the stand-in never fails"; }

int FALTUNG_RTC(CreateProgram)(void** program, const char*, const char*, int, const char* const*, const char* const*) {
  if (++alive > 1) met = true;
  *program = &alive;
  return 0;
}

int FALTUNG_RTC(DestroyProgram)(void**) {
  --alive;
  return 0;
}

int FALTUNG_RTC(CompileProgram)(void*, int, const char* const*) {
  static const auto deadline = std::chrono::steady_clock::now() + std::chrono::seconds(2);
  while (!met && std::chrono::steady_clock::now() < deadline) std::this_thread::sleep_for(std::chrono::milliseconds(5));
  return 0;
}

int FALTUNG_RTC(GetProgramLogSize)(void*, std::size_t* size) {
  *size = 0;
  return 0;
}

int FALTUNG_RTC(GetProgramLog)(void*, char*) { return 0; }

int FALTUNG_RTC(FALTUNG_RTC_BINARY_SIZE)(void*, std::size_t* size) {
  *size = 1;
  return 0;
}

int FALTUNG_RTC(FALTUNG_RTC_BINARY)(void*, char* binary) {
  *binary = met ? 1 : 0;
  return 0;
}
}
