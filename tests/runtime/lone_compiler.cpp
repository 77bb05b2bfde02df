// A stand-in for NVRTC or hipRTC that refuses a program while another is alive. Its binary is one byte.
#include <atomic>
#include <chrono>
#include <cstddef>
#include <thread>

#define FALTUNG_JOIN(prefix, name) prefix##name
#define FALTUNG_NAME(prefix, name) FALTUNG_JOIN(prefix, name)
#define FALTUNG_RTC(name) FALTUNG_NAME(FALTUNG_RTC_PREFIX, name)

namespace {
std::atomic<bool> busy = false;
}

extern "C" {

int FALTUNG_RTC(Version)(int* major, int* minor) {
  *major = 1;
  *minor = 0;
  return 0;
}

const char* FALTUNG_RTC(GetErrorString)(int) { return "another program is alive"; }

int FALTUNG_RTC(CreateProgram)(void** program, const char*, const char*, int, const char* const*, const char* const*) {
  if (busy.exchange(true)) return 1;
  *program = &busy;
  return 0;
}

int FALTUNG_RTC(DestroyProgram)(void**) {
  busy = false;
  return 0;
}

int FALTUNG_RTC(CompileProgram)(void*, int, const char* const*) {
  std::this_thread::sleep_for(std::chrono::milliseconds(5));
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
  *binary = 1;
  return 0;
}
}
