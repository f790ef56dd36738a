// child.c: runs this program again. It prints into files in memory, so it never waits for us to read.
#include "cli/system/child.h"

#include "cli/system/interrupt.h"
#include "cli/system/stream.h"

#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <spawn.h>
#include <stdlib.h>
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
    const char *command = getenv("ISOBIT_TEST_COMMAND"); // such as a build for another processor, in its emulator
    if (!error)
        error =
            posix_spawn(child, command ? command : "/proc/self/exe", &actions, NULL, (char *const *)arguments, environ);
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

static bool move_to(const char *folder, int output, int errors) {
    fflush(stdout);
    return dup2(output, STDOUT_FILENO) >= 0 && dup2(errors, STDERR_FILENO) >= 0 && chdir(folder) == 0;
}

static bool run_in_place(const char *folder, const char *const *arguments, child_main *run, FILE *output, FILE *errors,
                         int *status) {
    char *home = get_current_dir_name();
    int own_output = dup(STDOUT_FILENO), own_errors = dup(STDERR_FILENO);
    bool ok = home && own_output >= 0 && own_errors >= 0;
    if (ok) {
        ok = move_to(folder, fileno(output), fileno(errors));
        if (ok) *status = W_EXITCODE(run((char *const *)arguments + 1), 0);
        ok &= move_to(home, own_output, own_errors);
    }
    if (own_output >= 0) close(own_output);
    if (own_errors >= 0) close(own_errors);
    free(home);
    return ok;
}

bool child_run(const char *folder, const char *const *arguments, child_main *in_place, child_outcome *out) {
    *out = (child_outcome){0};
    FILE *output = stream_scratch(), *errors = stream_scratch();
    if (output && errors
        && (in_place ? run_in_place(folder, arguments, in_place, output, errors, &out->status)
                     : run_to_end(folder, arguments, output, errors, &out->status))) {
        out->output = stream_read_text(output);
        out->errors = stream_read_text(errors);
    }
    if (output) fclose(output);
    if (errors) fclose(errors);
    return out->output && out->errors;
}
