// Tells the files that hold credentials from those that may travel.
#ifndef MUSTER_CLI_SUBMIT_CREDENTIALS_H_
#define MUSTER_CLI_SUBMIT_CREDENTIALS_H_

#include <span>
#include <string>

#include "common/files/local_tree.h"

namespace muster::cli {

// The text of python/muster/_files/credential_files.txt.
extern const char kCredentialFiles[];

// These go by the end of the `source`.
bool IsCredentialFile(const LocalFile& file);
bool IsCredentialFolder(const LocalFile& folder);

// These hold a cluster's tokens, and never travel.
bool IsTokenFile(const LocalFile& file);
// Whether a folder with these sorted names is a daemon's state, or a backup.
bool IsDaemonsFolder(std::span<const std::string> names);

}  // namespace muster::cli

#endif  // MUSTER_CLI_SUBMIT_CREDENTIALS_H_
