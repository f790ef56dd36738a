// pool_cores.c: how many cores this process may use: its affinity, within the CPU quota of each cgroup above it.
#include "backend/pool.h"

#include "base/arena.h"

#include <limits.h>
#include <sched.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static unsigned affinity_cores(void) {
    cpu_set_t allowed[8]; // Linux is built for 8,192 cores at most
    return sched_getaffinity(0, sizeof allowed, allowed) ? 1 : (unsigned)CPU_COUNT_S(sizeof allowed, allowed);
}

// The number at `position` on a file's first line, or 0.
static long read_number(const char *folder, const char *name, int position) {
    char path[2 * PATH_MAX], line[64], *at = line;
    snprintf(path, sizeof path, "%s/%s", folder, name);
    FILE *file = fopen(path, "re");
    if (!file) return 0;
    long number = 0;
    if (fgets(line, sizeof line, file))
        for (int index = 0; index <= position; index++) number = strtol(at, &at, 10);
    fclose(file);
    return number;
}

typedef struct {
    const char *mount, *quota_file, *period_file;
    int period_position;
} hierarchy;

static const hierarchy version_1 = {"/sys/fs/cgroup/cpu", "cpu.cfs_quota_us", "cpu.cfs_period_us", 0};
static const hierarchy version_2 = {"/sys/fs/cgroup", "cpu.max", "cpu.max", 1};

// In a container the mount starts at the container's own group, so the inner folders may be absent.
static unsigned within_quotas(unsigned cores, const hierarchy *tree, const char *group) {
    char folder[PATH_MAX];
    snprintf(folder, sizeof folder, "%s%s", tree->mount, group);
    for (; strlen(folder) >= strlen(tree->mount); *strrchr(folder, '/') = '\0') {
        long quota = read_number(folder, tree->quota_file, 0);
        long period = quota > 0 ? read_number(folder, tree->period_file, tree->period_position) : 0;
        if (period > 0) cores = (unsigned)MIN(cores, (quota + period - 1) / period);
    }
    return cores;
}

unsigned pool_available_cores(void) {
    unsigned cores = affinity_cores();
    FILE *groups = fopen("/proc/self/cgroup", "re");
    if (!groups) return cores;
    // Each line is ID:CONTROLLERS:GROUP, and version 2 names no controllers.
    for (char line[PATH_MAX]; fgets(line, sizeof line, groups);) {
        char *rest = line;
        strsep(&rest, ":");
        char *controllers = strsep(&rest, ":"), *group = strsep(&rest, "\n");
        if (!group) continue;
        if (!*controllers) cores = within_quotas(cores, &version_2, group);
        while (controllers)
            if (!strcmp(strsep(&controllers, ","), "cpu")) cores = within_quotas(cores, &version_1, group);
    }
    fclose(groups);
    return cores;
}
