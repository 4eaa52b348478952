// Limits that Docker, Slurm and systemd set through control groups, of version 1 or 2.
#pragma once

// In bytes, or infinity. `membership` is as /proc/self/cgroup, and `mount` as /sys/fs/cgroup.
double cgroup_memory_limit(const char *membership, const char *mount);
