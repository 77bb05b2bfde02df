# The device runtime. The *.hpp files are its interface; detail/ is written once for all vendors, over the functions of
# detail/vendor.h, which one of the vendor folders defines.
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
  buffer.cpp compiler.cpp device.cpp event.cpp growing_buffer.cpp kernel_cache.cpp module.cpp pool.cpp stream.cpp
  version.cpp detail/disk_cache.cpp detail/embedded.cpp detail/faults.cpp detail/free_list.cpp detail/gpu_stream.cpp
  detail/rtc.cpp detail/shared_library.cpp detail/storage.cpp host/queue.cpp host/system.cpp
  detail/deferred.cpp detail/foreign.cpp detail/graph.cpp detail/scratch_memory.cpp host/fork.cpp
  $<TARGET_OBJECTS:faltung_runtime_vendor>)
get_target_property(vendor_libraries faltung_vendor INTERFACE_LINK_LIBRARIES)
target_link_libraries(faltung_runtime PRIVATE Threads::Threads ${vendor_libraries})

# Part of a cached kernel's key: the version, and the code that stands between a Source and the compiler.
set(build_id ${PROJECT_VERSION})
foreach(file cuda/compiler.cpp hip/compiler.cpp detail/rtc.cpp)
  file(SHA256 ${CMAKE_CURRENT_SOURCE_DIR}/${file} hash)
  string(SHA256 build_id "${build_id}${hash}")
  set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${file})
endforeach()
set_source_files_properties(kernel_cache.cpp PROPERTIES COMPILE_DEFINITIONS FALTUNG_BUILD_ID="${build_id}")
set_source_files_properties(version.cpp PROPERTIES COMPILE_DEFINITIONS FALTUNG_VERSION="${PROJECT_VERSION}")
