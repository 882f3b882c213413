#ifndef MUSTER_SCHEDULER_WEB_PAGE_FILES_H_
#define MUSTER_SCHEDULER_WEB_PAGE_FILES_H_

#include <span>
#include <string_view>

namespace muster::scheduler {

struct PageFile {
  std::string_view path;  // Such as "/index.html".
  std::string_view content;
};

// What web/ builds, or none without MUSTER_BUILD_WEB. cmake/embed_page.cmake
// writes the definition.
std::span<const PageFile> PageFiles();

}  // namespace muster::scheduler

#endif  // MUSTER_SCHEDULER_WEB_PAGE_FILES_H_
