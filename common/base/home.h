// Where one person's Muster keeps things: in $MUSTER_HOME, or else in the XDG
// places.

#ifndef MUSTER_COMMON_BASE_HOME_H_
#define MUSTER_COMMON_BASE_HOME_H_

#include "common/base/file.h"

namespace muster {

Path SettingsDirectory();
Path StateDirectory();
inline Path HashCacheDirectory() { return StateDirectory() / "hashes"; }

}  // namespace muster

#endif  // MUSTER_COMMON_BASE_HOME_H_
