# Finds LibTorch, and defines the target muster_libtorch.
#
# LibTorch's own CMake package demands the CUDA compiler, which the trainer does not need, since it
# has no kernels. So the libraries and headers are looked up directly: on CMAKE_PREFIX_PATH, or
# else in the PyTorch that Python imports, whose pip wheels bring CUDA's and NCCL's headers.

option(MUSTER_REQUIRE_CUDA "Fail unless LibTorch has CUDA and NCCL" OFF)

if(NOT MUSTER_PYTHON)
  find_library(TORCH_CPU_LIBRARY torch_cpu)
endif()
if(MUSTER_PYTHON OR NOT TORCH_CPU_LIBRARY)
  find_program(MUSTER_PYTHON NAMES python3 python)
  execute_process(
    COMMAND ${MUSTER_PYTHON} -c
            "import sys, torch; print(torch.__path__[0], int(torch.compiled_with_cxx11_abi()), sys.prefix, sep=';', end='')"
    OUTPUT_VARIABLE answer RESULT_VARIABLE failed ERROR_QUIET)
  if(failed)
    message(FATAL_ERROR
      "LibTorch was not found. Install PyTorch for python3, or put LibTorch's folder on "
      "CMAKE_PREFIX_PATH, or build without the trainer: cmake --preset no-trainer")
  endif()
  list(POP_FRONT answer torch_package cxx11_abi python_prefix)
  find_library(TORCH_CPU_LIBRARY torch_cpu HINTS ${torch_package}/lib ${python_prefix}/lib NO_DEFAULT_PATH REQUIRED)
endif()

# A conda PyTorch's libraries are links into its environment, where their dependencies are.
file(REAL_PATH ${TORCH_CPU_LIBRARY} torch_cpu)
cmake_path(GET torch_cpu PARENT_PATH torch_lib)
cmake_path(GET torch_lib PARENT_PATH torch_root)

add_library(muster_libtorch INTERFACE IMPORTED GLOBAL)
target_include_directories(muster_libtorch SYSTEM INTERFACE
  ${torch_root}/include ${torch_root}/include/torch/csrc/api/include)
target_compile_definitions(muster_libtorch INTERFACE USE_DISTRIBUTED)
target_link_libraries(muster_libtorch INTERFACE ${torch_cpu} ${torch_lib}/libc10.so)
# Its own dependencies are found at run time, by its own search path.
target_link_options(muster_libtorch INTERFACE LINKER:--allow-shlib-undefined)
if(cxx11_abi STREQUAL "0")
  add_compile_definitions(_GLIBCXX_USE_CXX11_ABI=0)
endif()

if(EXISTS ${torch_lib}/libtorch_cuda.so)
  file(GLOB wheel_headers ${torch_root}/../nvidia/*/include)
  # Where the rest is looked for, in this order: conda, a CUDA toolkit, and Triton's wheel, whose
  # headers may be of another CUDA than PyTorch's.
  file(GLOB other_headers ${torch_root}/targets/*/include)
  list(APPEND other_headers ${torch_root}/include $ENV{CUDA_HOME}/include)
  find_program(NVCC nvcc)
  if(NVCC)
    file(REAL_PATH ${NVCC} nvcc)
    cmake_path(SET toolkit_headers NORMALIZE ${nvcc}/../../include)
  endif()
  list(APPEND other_headers ${toolkit_headers} /usr/local/cuda/include
    ${torch_root}/../triton/backends/nvidia/include)
  foreach(header cuda_runtime.h crt/host_config.h nv/target cublas_v2.h cusparse.h nccl.h)
    string(MAKE_C_IDENTIFIER "FOLDER_OF_${header}" folder)
    find_path(${folder} ${header} HINTS ${wheel_headers} ${other_headers} PATH_SUFFIXES cccl NO_CMAKE_PATH)
    if(${folder})
      list(APPEND cuda_headers ${${folder}})
    elseif(header STREQUAL "nv/target")
      # PyTorch's wheels lack it. CUDA's half-precision headers use it to choose between code for
      # the device and for the host, and all of ours is for the host.
      file(CONFIGURE OUTPUT ${CMAKE_BINARY_DIR}/host-only/nv/target CONTENT [[
#pragma once
#define NV_IF_ELSE_TARGET(condition, on_device, ...) { __VA_ARGS__ }
]])
      list(APPEND cuda_headers ${CMAKE_BINARY_DIR}/host-only)
    else()
      message(FATAL_ERROR "CUDA's header ${header} was not found. Set CUDA_HOME to a CUDA toolkit, "
                          "or name the header's folder with -D${folder}=DIR")
    endif()
  endforeach()
  target_include_directories(muster_libtorch SYSTEM INTERFACE ${wheel_headers} ${cuda_headers})
  target_compile_definitions(muster_libtorch INTERFACE USE_C10D_NCCL)
  # LibTorch's headers call CUDA's runtime, so link the one that came with it. Wheels have it only
  # under its versioned name.
  foreach(folder ${torch_lib} ${torch_root}/../nvidia/*/lib $ENV{CUDA_HOME}/lib64 /usr/local/cuda/lib64)
    file(GLOB cuda_runtimes ${folder}/libcudart*.so.*)
    if(cuda_runtimes)
      break()
    endif()
  endforeach()
  if(NOT cuda_runtimes)
    message(FATAL_ERROR "libcudart was not found beside the LibTorch in ${torch_lib}; set CUDA_HOME")
  endif()
  list(GET cuda_runtimes 0 cuda_runtime)
  target_link_libraries(muster_libtorch INTERFACE
    ${torch_lib}/libtorch_cuda.so ${torch_lib}/libc10_cuda.so ${cuda_runtime})
  message(STATUS "LibTorch with CUDA and NCCL: ${torch_lib}")
elseif(MUSTER_REQUIRE_CUDA)
  message(FATAL_ERROR "The LibTorch in ${torch_lib} has no CUDA; use a CUDA build of it")
else()
  message(STATUS "LibTorch for the CPU alone: ${torch_lib}")
endif()
