// What the C++ tests share.

#ifndef MUSTER_TESTS_SUPPORT_H_
#define MUSTER_TESTS_SUPPORT_H_

#include <cstdlib>
#include <string>

#include "absl/log/check.h"
#include "common/base/file.h"
#include "gmock/gmock.h"
#include "gtest/gtest.h"

#define ASSERT_OK(expression) ASSERT_EQ((expression), absl::OkStatus())

namespace muster {

MATCHER_P2(FailsWith, code, words, "") {
  return arg.code() == code &&
         arg.message().find(words) != std::string_view::npos;
}

// An empty folder that goes with the test.
class TempFolder {
 public:
  TempFolder() {
    std::string name = testing::TempDir() + "muster-XXXXXX";
    CHECK(mkdtemp(name.data()) != nullptr);
    path_ = name;
  }
  TempFolder(const TempFolder&) = delete;
  TempFolder& operator=(const TempFolder&) = delete;
  ~TempFolder() { RemoveTree(path_).IgnoreError(); }

  Path operator/(const std::string& name) const { return path_ / name; }

 private:
  Path path_;
};

inline void WriteFile(const Path& path, std::string_view content) {
  CHECK_OK(MakeDirectories(path.parent_path()));
  CHECK_OK(ReplaceFile(path, content, Durability::kSurvivesProcess));
}

}  // namespace muster

#endif  // MUSTER_TESTS_SUPPORT_H_
