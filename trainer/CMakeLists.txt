# Builds as part of Muster, or alone (`cmake -S trainer`) with nothing but LibTorch.
cmake_minimum_required(VERSION 3.22)
project(MusterTrainer LANGUAGES CXX)

if(PROJECT_IS_TOP_LEVEL)
  set(CMAKE_CXX_STANDARD 20)
  set(CMAKE_CXX_STANDARD_REQUIRED ON)
  set(CMAKE_CXX_SCAN_FOR_MODULES OFF)
  set(CMAKE_RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/bin)
  set(CMAKE_INSTALL_RPATH_USE_LINK_PATH ON)
  if(NOT CMAKE_BUILD_TYPE)
    set(CMAKE_BUILD_TYPE Release)
  endif()
endif()
add_compile_options(-Wall -Wextra -Wno-missing-field-initializers)

find_package(Threads REQUIRED)
include(cmake/libtorch.cmake)
include(cmake/input.cmake)

# The parts that need no LibTorch, which compile and test in a moment.
add_library(muster_trainer_core STATIC
  checkpoint/checkpoint_writer.cc checkpoint/stop_signal.cc collectives/link.cc collectives/mesh.cc
  collectives/socket.cc export/json.cc export/report.cc launch.cc loop/plan.cc)
target_link_libraries(muster_trainer_core PUBLIC muster_trainer_input Threads::Threads rt)
# The sums are worth vectorising.
set_source_files_properties(collectives/mesh.cc PROPERTIES COMPILE_OPTIONS -O3)

add_library(muster_trainer STATIC
  checkpoint/checkpointer.cc collectives/cpu_backend.cc collectives/group.cc
  collectives/nccl_backend.cc data/idx_dataset.cc export/safetensors.cc loop/data_parallel.cc
  loop/optimizer.cc loop/train.cc models/models.cc run.cc)
target_link_libraries(muster_trainer PUBLIC muster_trainer_core muster_libtorch)
# Most of a file's compile time goes to LibTorch's headers.
if(NOT DEFINED MUSTER_UNITY_BUILD OR MUSTER_UNITY_BUILD)
  set_target_properties(muster_trainer PROPERTIES
    UNITY_BUILD ON UNITY_BUILD_BATCH_SIZE 6 UNITY_BUILD_RELOCATABLE ON)
endif()

add_executable(muster-train main.cc)
target_link_libraries(muster-train PRIVATE muster_trainer)
install(TARGETS muster-train)

add_executable(muster-gpu-check gpu_check.cc)
target_link_libraries(muster-gpu-check PRIVATE muster_trainer)
