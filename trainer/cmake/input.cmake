# The trainer's options and its IDX reader. They need no LibTorch, so that the CLI can check a
# run before it submits it, also in a build without the trainer.
include_guard(GLOBAL)

cmake_path(GET CMAKE_CURRENT_LIST_DIR PARENT_PATH trainer_dir)
cmake_path(GET trainer_dir PARENT_PATH source_root)
add_library(muster_trainer_input STATIC
  ${trainer_dir}/data/gzip_reader.cc ${trainer_dir}/data/idx.cc ${trainer_dir}/options.cc)
target_include_directories(muster_trainer_input PUBLIC ${source_root})
target_compile_options(muster_trainer_input PRIVATE -Wall -Wextra -Wno-missing-field-initializers)
target_link_libraries(muster_trainer_input PUBLIC ${CMAKE_DL_LIBS})
