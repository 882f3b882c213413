#ifndef MUSTER_TRAINER_FOR_EACH_CPU_H_
#define MUSTER_TRAINER_FOR_EACH_CPU_H_

// One program runs on any x86-64, with the widest vectors that it finds.
#if defined(__x86_64__) && __GNUC__ >= 12
#define MUSTER_FOR_EACH_CPU \
  __attribute__((target_clones("arch=x86-64-v4", "arch=x86-64-v3", "default")))
#else
#define MUSTER_FOR_EACH_CPU
#endif

#endif  // MUSTER_TRAINER_FOR_EACH_CPU_H_
