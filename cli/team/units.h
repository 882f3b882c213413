#ifndef MUSTER_CLI_TEAM_UNITS_H_
#define MUSTER_CLI_TEAM_UNITS_H_

#include <string_view>

namespace muster::cli {

// The systemd units of deploy/, with @PROGRAMS@ for the folder of the programs.
std::string_view SchedulerUnit();
std::string_view AgentUnit();
std::string_view JobsUnit();
std::string_view MountsDropIn();

}  // namespace muster::cli

#endif  // MUSTER_CLI_TEAM_UNITS_H_
