// scratch_folder.h: a cmocka fixture that runs a test in an empty folder, with an arena as its state.
#pragma once

#include "base/arena.h"

#include <ftw.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

static char scratch_path[PATH_MAX];

static int scratch_enter(void **state) {
    const char *parent = getenv("TMPDIR");
    snprintf(scratch_path, sizeof scratch_path, "%s/isobit-test-XXXXXX", parent ? parent : "/tmp");
    *state = arena_new(NULL);
    return !mkdtemp(scratch_path) || chdir(scratch_path);
}

static int scratch_remove(const char *path, const struct stat *status, int type, struct FTW *place) {
    (void)status, (void)type, (void)place;
    return remove(path);
}

static int scratch_leave(void **state) {
    arena_free(*state);
    return nftw(scratch_path, scratch_remove, 8, FTW_DEPTH | FTW_PHYS);
}

#define SCRATCH_TEST(test) cmocka_unit_test_setup_teardown(test, scratch_enter, scratch_leave)
