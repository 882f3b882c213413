# cmake -D FOLDER=... -D OUTPUT=... -P embed_page.cmake
# Writes the C++ file that defines PageFiles() as the files of FOLDER, or as none without one.

set(files)
if(FOLDER)
  file(GLOB_RECURSE files RELATIVE ${FOLDER} ${FOLDER}/*)
endif()
list(LENGTH files count)
set(entries)
foreach(name IN LISTS files)
  file(READ ${FOLDER}/${name} bytes HEX)
  string(REGEX REPLACE "(..)" "\\\\x\\1" bytes "${bytes}")
  string(APPEND entries "    {\"/${name}\", \"${bytes}\"sv},\n")
endforeach()

file(WRITE ${OUTPUT} "#include <array>

#include \"scheduler/web/page_files.h\"

using namespace std::string_view_literals;

std::span<const muster::scheduler::PageFile> muster::scheduler::PageFiles() {
  static constexpr std::array<PageFile, ${count}> kFiles = {{
${entries}  }};
  return kFiles;
}
")
