#include "trainer/checkpoint/stop_signal.h"

#include <atomic>
#include <csignal>
#include <cstdlib>

namespace muster::trainer {
namespace {

std::atomic<bool> stop_signal_came = false;

void OnStopSignal(void (*handler)(int)) {
  struct sigaction action = {};
  action.sa_handler = handler;
  action.sa_flags = SA_RESTART;
  sigaction(SIGTERM, &action, nullptr);
}

}  // namespace

void ExitOnStopSignal() {
  OnStopSignal([](int) { std::_Exit(kExitToResume); });
}

void DeferStopSignal() {
  OnStopSignal([](int) { stop_signal_came = true; });
}

bool HasStopSignalCome() { return stop_signal_came; }

}  // namespace muster::trainer
