#include "common/base/home.h"

#include "common/base/account.h"
#include "common/base/process.h"

namespace muster {
namespace {

Path HomeDirectory(const char* xdg_variable, const char* xdg_default) {
  if (const Path home = GetEnv("MUSTER_HOME"); !home.empty())
    return Absolute(home);
  if (const Path base = GetEnv(xdg_variable); base.is_absolute())
    return Absolute(base / "muster");
  const Path home = GetEnv("HOME");
  return Absolute((home.empty() ? Path(CurrentAccount().home) : home) /
                  xdg_default / "muster");
}

}  // namespace

Path SettingsDirectory() { return HomeDirectory("XDG_CONFIG_HOME", ".config"); }

Path StateDirectory() {
  return HomeDirectory("XDG_STATE_HOME", ".local/state");
}

}  // namespace muster
