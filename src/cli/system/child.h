// child.h: runs this program again, and keeps what it prints.
#pragma once

#include <stdbool.h>

typedef struct {
    int status; // as waitpid() gives it
    char *output, *errors;
} child_outcome;

// `arguments` start with the program's name and end with NULL. False with errno set if the child could not be run.
// The caller frees both texts either way.
bool child_run(const char *folder, const char *const *arguments, child_outcome *out);
