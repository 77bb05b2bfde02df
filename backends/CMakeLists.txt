# The device runtime. include/ has its interface, which is written once for all vendors, over the functions of
# vendor.hpp, which one of the vendor folders defines.
if(FALTUNG_BACKEND STREQUAL CUDA)
  set(vendor_sources cuda/driver.cpp cuda/device.cpp cuda/stream.cpp cuda/memory.cpp cuda/module.cpp)
elseif(FALTUNG_BACKEND STREQUAL HIP)
  set(vendor_sources hip/device.cpp hip/stream.cpp hip/memory.cpp hip/module.cpp)
else()
  set(vendor_sources host/no_gpu.cpp)
endif()

# The compiler goes by the hardware: on NVIDIA's, hipRTC is a wrapper of NVRTC that gives only PTX.
if(FALTUNG_GPU_PLATFORM STREQUAL cuda)
  list(APPEND vendor_sources cuda/compiler.cpp)
  set(toolkit FALTUNG_TOOLKIT_MAJOR="${CUDAToolkit_VERSION_MAJOR}" FALTUNG_TOOLKIT_LIBRARY_DIR="${CUDAToolkit_LIBRARY_DIR}")
elseif(FALTUNG_GPU_PLATFORM STREQUAL hip)
  list(APPEND vendor_sources hip/compiler.cpp)
  cmake_path(GET FALTUNG_HIP_LIBRARY PARENT_PATH rocm_library_dir)
  set(toolkit FALTUNG_TOOLKIT_LIBRARY_DIR="${rocm_library_dir}")
endif()

# Only these files see the vendor's headers.
add_library(faltung_runtime_vendor OBJECT ${vendor_sources})
faltung_set_library_options(faltung_runtime_vendor)
target_link_libraries(faltung_runtime_vendor PRIVATE faltung_vendor)
target_compile_definitions(faltung_runtime_vendor PRIVATE ${toolkit})

faltung_add_library(faltung_runtime AS runtime
  devices/deferred.cpp devices/device.cpp devices/faults.cpp devices/foreign.cpp devices/version.cpp
  host/fork.cpp host/queue.cpp host/system.cpp
  memory/buffer.cpp memory/free_list.cpp memory/growing_buffer.cpp memory/pool.cpp memory/scratch_memory.cpp
  memory/storage.cpp
  modules/compiler.cpp modules/disk_cache.cpp modules/embedded.cpp modules/kernel_cache.cpp modules/module.cpp
  modules/rtc.cpp modules/shared_library.cpp
  streams/capture.cpp streams/event.cpp streams/gpu_stream.cpp streams/stream.cpp
  $<TARGET_OBJECTS:faltung_runtime_vendor>)
faltung_add_headers(faltung_runtime include)
get_target_property(vendor_libraries faltung_vendor INTERFACE_LINK_LIBRARIES)
target_link_libraries(faltung_runtime PRIVATE Threads::Threads ${vendor_libraries})

# Part of a cached kernel's key: the version, and the code that stands between a Source and the compiler.
set(build_id ${PROJECT_VERSION})
foreach(file cuda/compiler.cpp hip/compiler.cpp modules/rtc.cpp)
  file(SHA256 ${CMAKE_CURRENT_SOURCE_DIR}/${file} hash)
  string(SHA256 build_id "${build_id}${hash}")
  set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${file})
endforeach()
set_source_files_properties(modules/kernel_cache.cpp PROPERTIES COMPILE_DEFINITIONS FALTUNG_BUILD_ID="${build_id}")
set_source_files_properties(devices/version.cpp PROPERTIES COMPILE_DEFINITIONS FALTUNG_VERSION="${PROJECT_VERSION}")
