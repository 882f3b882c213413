#include "agent/tasks/lent_programs.h"

#include <dlfcn.h>
#include <gnu/libc-version.h>
#include <sys/stat.h>

#include <filesystem>
#include <system_error>

#include "absl/strings/substitute.h"
#include "agent/environments/image.h"
#include "common/base/status.h"
#include "common/files/local_tree.h"

namespace muster::agent {

absl::StatusOr<std::vector<std::string>> LendPrograms(
    const Path& program_directory, const Path& folder) {
  namespace fs = std::filesystem;
  const Path prefix = program_directory.parent_path();
  RETURN_IF_ERROR(RemoveTree(folder));
  for (const char* name : {"bin", "glibc", "libexec/muster", "node"})
    RETURN_IF_ERROR(MakeDirectories(folder / name));
  std::error_code error;
  fs::copy(prefix / "libexec/muster", folder / "libexec/muster",
           fs::copy_options::recursive | fs::copy_options::copy_symlinks,
           error);
  // A program takes the loader's folder for its own.
  if (!error)
    fs::copy_file("/lib64/ld-linux-x86-64.so.2", folder / "bin/ld.so", error);
  if (error)
    return absl::InternalError("cannot copy Muster's programs for the image: " +
                               error.message());
  for (const char* name : {"muster-slurm", "muster-steps"})
    RETURN_IF_ERROR(ReplaceFile(folder / "bin" / name,
                                absl::Substitute(R"sh(#!/bin/sh
exec $0/bin/ld.so --library-path $0/glibc --argv0 "$$0" $0/node/bin/$1 "$$@"
)sh",
                                                 kPrefixInImage, name),
                                Durability::kSurvivesProcess));
  chmod(folder.c_str(), 0755);
  WalkTree(folder, [](const LocalFile& file) {
    if (!file.IsLink()) chmod(file.source.c_str(), 0755);
    return Walk::kContinue;
  });
  Dl_info glibc = {};
  dladdr(gnu_get_libc_version(), &glibc);
  const Path inside = kPrefixInImage;
  return std::vector{
      MountOption(folder, inside, /*read_only=*/true),
      MountOption(prefix, inside / "node", /*read_only=*/true),
      MountOption(Absolute(glibc.dli_fname).parent_path(), inside / "glibc",
                  /*read_only=*/true)};
}

}  // namespace muster::agent
