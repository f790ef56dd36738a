// child.h: runs this program again, and keeps what it prints.
#pragma once

#include <stdbool.h>

typedef struct {
    int status; // as waitpid() gives it
    char *output, *errors;
} child_outcome;

// `arguments` start with the program's name and end with NULL. False with errno set if the child could not be run.
// The caller frees both texts either way. With `in_place`, no process starts: that function gets the arguments after
// the name, with the folder and the streams changed for as long as it runs.
typedef int child_main(char *const *words);
bool child_run(const char *folder, const char *const *arguments, child_main *in_place, child_outcome *out);
