# Builds as part of Muster, or alone (`cmake -S trainer`) with nothing but LibTorch.
cmake_minimum_required(VERSION 3.22)
project(MusterTrainer VERSION 0.1.0 LANGUAGES CXX)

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
add_compile_options($<$<CXX_COMPILER_ID:GNU>:-Wno-maybe-uninitialized>) # In LibTorch, once inlined.

find_package(Threads REQUIRED)
include(cmake/libtorch.cmake)
include(cmake/input.cmake)

# The parts that need no LibTorch, which compile and test in a moment.
add_library(muster_trainer_core STATIC
  checkpoint/checkpoint_writer.cc checkpoint/stop_signal.cc collectives/link.cc collectives/mesh.cc
  collectives/peer_watch.cc collectives/rendezvous.cc collectives/socket.cc export/json.cc export/report.cc
  data/hold_out.cc export/scores.cc images/bmp.cc images/decode.cc images/photo_store.cc images/resample.cc launch.cc loop/plan.cc
  models/architecture.cc models/cpu_loops.cc models/model_spec.cc progress_reporter.cc summary.cc weights/pickle.cc)
target_link_libraries(muster_trainer_core PUBLIC muster_trainer_input Threads::Threads rt)
# Their loops are worth vectorising.
set_source_files_properties(collectives/mesh.cc images/resample.cc models/cpu_loops.cc
  PROPERTIES COMPILE_OPTIONS -O3)

include(cmake/libraries.cmake)
find_package(nlohmann_json CONFIG QUIET)
if(NOT nlohmann_json_FOUND)
  list(APPEND muster_missing_libraries nlohmann_json)
endif()
if(muster_missing_libraries)
  message(WARNING "Without ${muster_missing_libraries}, the trainer will read no photographs and no safetensors")
  target_sources(muster_trainer_core PRIVATE without_libraries.cc)
else()
  target_sources(muster_trainer_core PRIVATE data/unpack.cc images/exif.cc images/jpeg.cc images/png.cc images/webp.cc
    weights/download.cc weights/safetensors_header.cc)
  target_link_libraries(muster_trainer_core PRIVATE
    muster_trainer_libraries $<BUILD_INTERFACE:nlohmann_json::nlohmann_json>)
  # Compiled all the same, so that it cannot fall behind.
  add_library(muster_trainer_without_libraries OBJECT without_libraries.cc)
  target_link_libraries(muster_trainer_without_libraries PRIVATE muster_trainer_input)
endif()

add_library(muster_trainer STATIC
  checkpoint/checkpointer.cc collectives/cpu_backend.cc collectives/group.cc
  collectives/nccl_backend.cc loop/data_parallel.cc hardware.cc program.cc data/dataset.cc data/device_rows.cc
  data/idx_dataset.cc data/loader.cc data/node_store.cc data/photo_dataset.cc data/photos.cc data/pixels.cc
  data/skip_list.cc data/unpacked_data.cc export/onnx.cc export/pictures.cc export/safetensors.cc
  loop/evaluate.cc loop/optimizer.cc loop/stepper.cc loop/train.cc loop/training_state.cc
  models/classifier.cc models/fused.cc models/network.cc weights/state_dict.cc weights/weights.cc
  check.cc fit.cc predict.cc run.cc)
add_library(Muster::trainer ALIAS muster_trainer)
target_link_libraries(muster_trainer PUBLIC muster_trainer_core muster_libtorch)
# Most of a file's compile time goes to LibTorch's headers.
if(NOT DEFINED MUSTER_UNITY_BUILD OR MUSTER_UNITY_BUILD)
  set_target_properties(muster_trainer PROPERTIES
    UNITY_BUILD ON UNITY_BUILD_BATCH_SIZE 16 UNITY_BUILD_RELOCATABLE ON)
endif()

add_executable(muster-train main.cc)
target_link_libraries(muster-train PRIVATE muster_trainer)
install(TARGETS muster-train COMPONENT trainer)
# Tells the agent beside it which jobs it can run.
get_target_property(torch_definitions muster_libtorch INTERFACE_COMPILE_DEFINITIONS)
set(kind_file ${CMAKE_BINARY_DIR}/share/muster/trainer-kind)
file(GENERATE OUTPUT ${kind_file} CONTENT "$<IF:$<IN_LIST:USE_C10D_NCCL,${torch_definitions}>,cuda,cpu>\n")
install(FILES ${kind_file} DESTINATION share/muster COMPONENT trainer)

add_executable(muster-gpu-check gpu_check/checker.cc gpu_check/main.cc gpu_check/photo_checks.cc)
set_target_properties(muster-gpu-check PROPERTIES UNITY_BUILD ON UNITY_BUILD_RELOCATABLE ON)
target_link_libraries(muster-gpu-check PRIVATE muster_trainer)

add_executable(muster-time-all-reduce time_all_reduce.cc)
target_link_libraries(muster-time-all-reduce PRIVATE muster_trainer)

add_executable(muster-time-loader time_loader.cc)
target_link_libraries(muster-time-loader PRIVATE muster_trainer)

# The CMake package.
include(CMakePackageConfigHelpers)
set(package lib/cmake/MusterTrainer)
set_target_properties(muster_trainer PROPERTIES EXPORT_NAME trainer)
install(TARGETS muster_trainer muster_trainer_core muster_trainer_input EXPORT MusterTrainerTargets
  COMPONENT trainer)
install(EXPORT MusterTrainerTargets NAMESPACE Muster:: DESTINATION ${package} COMPONENT trainer)
install(DIRECTORY ./ DESTINATION include/muster/trainer COMPONENT trainer
  FILES_MATCHING PATTERN *.h PATTERN cmake EXCLUDE PATTERN checks EXCLUDE PATTERN gpu_check EXCLUDE)
configure_file(cmake/MusterTrainerConfig.cmake.in MusterTrainerConfig.cmake @ONLY)
write_basic_package_version_file(MusterTrainerConfigVersion.cmake COMPATIBILITY AnyNewerVersion)
install(FILES cmake/libraries.cmake cmake/libtorch.cmake ${PROJECT_BINARY_DIR}/MusterTrainerConfig.cmake
  ${PROJECT_BINARY_DIR}/MusterTrainerConfigVersion.cmake DESTINATION ${package} COMPONENT trainer)
