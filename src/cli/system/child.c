// child.c: runs this program again. It prints into files in memory, so it never waits for us to read.
#include "cli/system/child.h"

#include "cli/system/interrupt.h"
#include "cli/system/stream.h"

#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <spawn.h>
#include <sys/wait.h>
#include <unistd.h>

static int start(const char *folder, const char *const *arguments, FILE *output, FILE *errors, pid_t *child) {
    posix_spawn_file_actions_t actions;
    int error = posix_spawn_file_actions_init(&actions);
    if (error) return error;
    error = posix_spawn_file_actions_addopen(&actions, STDIN_FILENO, "/dev/null", O_RDONLY, 0);
    if (!error) error = posix_spawn_file_actions_adddup2(&actions, fileno(output), STDOUT_FILENO);
    if (!error) error = posix_spawn_file_actions_adddup2(&actions, fileno(errors), STDERR_FILENO);
    if (!error) error = posix_spawn_file_actions_addchdir_np(&actions, folder);
    if (!error) error = posix_spawn(child, "/proc/self/exe", &actions, NULL, (char *const *)arguments, environ);
    posix_spawn_file_actions_destroy(&actions);
    return error;
}

static void stop(void *child) { kill(*(pid_t *)child, SIGTERM); }

static bool run_to_end(const char *folder, const char *const *arguments, FILE *output, FILE *errors, int *status) {
    pid_t child;
    errno = start(folder, arguments, output, errors, &child);
    if (errno) return false;
    interrupt_hold(stop, &child);
    bool ended = waitpid(child, status, 0) == child;
    interrupt_release();
    return ended;
}

bool child_run(const char *folder, const char *const *arguments, child_outcome *out) {
    *out = (child_outcome){0};
    FILE *output = stream_scratch(), *errors = stream_scratch();
    if (output && errors && run_to_end(folder, arguments, output, errors, &out->status)) {
        out->output = stream_read_text(output);
        out->errors = stream_read_text(errors);
    }
    if (output) fclose(output);
    if (errors) fclose(errors);
    return out->output && out->errors;
}
