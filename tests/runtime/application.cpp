#include "application.hpp"

#include <memory>
#include <stdexcept>
#include <string>

#if defined(FALTUNG_BACKEND_HIP)
#include <hip/hip_runtime_api.h>
#endif

// cudart's and HIP's functions differ in their prefix alone.
#if defined(__HIP_PLATFORM_AMD__)
#define VENDOR(name) hip##name
#else
#include <cuda.h>
#include <cuda_runtime_api.h>
#include <dlfcn.h>
#define VENDOR(name) cuda##name
#endif

namespace faltung::test::application {
namespace {

using NativeStream = VENDOR(Stream_t);

void check(VENDOR(Error_t) result) {
  if (result != VENDOR(Success)) throw std::runtime_error(std::string("application: ") + VENDOR(GetErrorName)(result));
}

}  // namespace

void* create_stream(bool blocking) {
  NativeStream stream = nullptr;
  check(VENDOR(StreamCreateWithFlags)(&stream, blocking ? VENDOR(StreamDefault) : VENDOR(StreamNonBlocking)));
  return stream;
}

void destroy_stream(void* stream) { check(VENDOR(StreamDestroy)(static_cast<NativeStream>(stream))); }

void* allocate(std::size_t bytes) {
  void* pointer = nullptr;
  check(VENDOR(Malloc)(&pointer, bytes));
  return pointer;
}

void deallocate(void* pointer) { check(VENDOR(Free)(pointer)); }

void set_bytes(void* stream, void* pointer, int value, std::size_t bytes) {
  check(VENDOR(MemsetAsync)(pointer, value, bytes, static_cast<NativeStream>(stream)));
}

std::function<void()> capture(void* stream, const std::function<void()>& enqueue, void* target) {
  auto* const native = static_cast<NativeStream>(stream);
  VENDOR(Graph_t) graph = nullptr;
  check(VENDOR(StreamBeginCapture)(native, VENDOR(StreamCaptureModeGlobal)));
  try {
    enqueue();
  } catch (...) {
    static_cast<void>(VENDOR(StreamEndCapture)(native, &graph));
    throw;
  }
  check(VENDOR(StreamEndCapture)(native, &graph));
  VENDOR(GraphExec_t) executable = nullptr;
  check(VENDOR(GraphInstantiateWithFlags)(&executable, graph, 0));
  check(VENDOR(GraphDestroy)(graph));
  const std::shared_ptr<std::remove_pointer_t<VENDOR(GraphExec_t)>> owner(executable, VENDOR(GraphExecDestroy));
  return [owner, on = target ? static_cast<NativeStream>(target) : native] {
    check(VENDOR(GraphLaunch)(owner.get(), on));
  };
}

bool reports_the_end_of_graphs() {
#if defined(__HIP_PLATFORM_AMD__)
  return HIP_VERSION >= 60300000;
#else
  return true;
#endif
}

bool leave_an_error() {
  static_cast<void>(VENDOR(SetDevice)(-1));
#if defined(__HIP_PLATFORM_AMD__)
  return HIP_VERSION_MAJOR >= 7;
#else
  return true;
#endif
}

bool take_error() { return VENDOR(GetLastError)() != VENDOR(Success); }

#if defined(FALTUNG_BACKEND_CUDA)

namespace {

template <class Function>
Function* from_driver(const char* name) {
  return reinterpret_cast<Function*>(dlsym(dlopen("libcuda.so.1", RTLD_LAZY), name));
}

}  // namespace

std::intptr_t current() {
  CUcontext context = nullptr;
  from_driver<CUresult(CUcontext*)>("cuCtxGetCurrent")(&context);
  return reinterpret_cast<std::intptr_t>(context);
}

void* create_context() {
  CUcontext context = nullptr;
  if (from_driver<CUresult(CUcontext*, unsigned, CUdevice)>("cuCtxCreate_v2")(&context, 0, 0) != CUDA_SUCCESS)
    throw std::runtime_error("application: cuCtxCreate failed");
  from_driver<CUresult(CUcontext*)>("cuCtxPopCurrent_v2")(&context);
  return context;
}

void in_context(void* context, const std::function<void()>& work) {
  from_driver<CUresult(CUcontext)>("cuCtxPushCurrent_v2")(static_cast<CUcontext>(context));
  work();
  CUcontext popped = nullptr;
  from_driver<CUresult(CUcontext*)>("cuCtxPopCurrent_v2")(&popped);
}

std::vector<void*> default_streams() { return {nullptr, cudaStreamLegacy, cudaStreamPerThread}; }
int warp_width_attribute() { return CU_DEVICE_ATTRIBUTE_WARP_SIZE; }

#else

std::intptr_t current() {
  int device = 0;
  check(VENDOR(GetDevice)(&device));
  return device;
}

void* create_context() { return nullptr; }
void in_context(void*, const std::function<void()>&) { throw std::logic_error("HIP has no contexts"); }
std::vector<void*> default_streams() { return {nullptr, VENDOR(StreamPerThread)}; }
int warp_width_attribute() { return hipDeviceAttributeWarpSize; }

#endif

}  // namespace faltung::test::application
