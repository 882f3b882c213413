# The trainer's options, its IDX reader and its scan of image folders. They need no library, so that
# the CLI can check a run before it submits it, also in a build without the trainer.
include_guard(GLOBAL)

cmake_path(GET CMAKE_CURRENT_LIST_DIR PARENT_PATH trainer_dir)
cmake_path(GET trainer_dir PARENT_PATH source_root)
set(input_sources data/class_folders.cc data/folder_listing.cc data/gzip_reader.cc data/idx.cc
  data/image_folder.cc data/image_index.cc data/label_table.cc data/table_labels.cc defaults.cc files.cc
  options.cc seeds.cc text.cc)
list(TRANSFORM input_sources PREPEND ${trainer_dir}/)
add_library(muster_trainer_input STATIC ${input_sources})
target_include_directories(muster_trainer_input PUBLIC
  $<BUILD_INTERFACE:${source_root}> $<INSTALL_INTERFACE:include/muster>)
target_compile_features(muster_trainer_input PUBLIC cxx_std_20)
target_compile_options(muster_trainer_input PRIVATE -Wall -Wextra -Wno-missing-field-initializers)
target_link_libraries(muster_trainer_input PUBLIC ${CMAKE_DL_LIBS})
