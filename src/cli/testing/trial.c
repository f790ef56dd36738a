// trial.c: runs the command that an expectation describes, and judges what it did.
#include "cli/testing/trial.h"

#include "cli/commands/commands.h"
#include "cli/system/child.h"
#include "cli/system/memory.h"
#include "cli/system/path.h"
#include "cli/testing/difference.h"

#include <ctype.h>
#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>

static int expected_status(const expectation *check) {
    for (size_t i = 0; i < check->output_count; i++)
        if (strncmp(check->output[i], "FAIL", 4) == 0) return EXIT_FAILURE;
    return check->kind == EXPECT_ERROR || check->fails ? EXIT_FAILURE : EXIT_SUCCESS;
}

// Finds ":LINE:COLUMN: error[CODE]".
static bool reports_code(const char *errors, const expectation *check) {
    for (const char *colon = strchr(errors, ':'); colon; colon = strchr(colon + 1, ':')) {
        char *end;
        if (!isdigit((unsigned char)colon[1])) continue;
        size_t line = strtoul(colon + 1, &end, 10), length = strlen(check->code);
        if (*end != ':' || (check->on_this_line && line != check->line)) continue;
        const char *rest = end + 1 + strspn(end + 1, "0123456789"), *start = ": error[";
        if (strncmp(rest, start, strlen(start)) != 0) continue;
        rest += strlen(start);
        if (strncmp(rest, check->code, length) == 0 && rest[length] == ']') return true;
    }
    return false;
}

// "element 7" is not found in "element 70".
static bool line_names_place(const char *line, const char *place) {
    const char *end = strchrnul(line, '\n');
    for (const char *found = strstr(line, place); found && found < end; found = strstr(found + 1, place))
        if (!isdigit((unsigned char)found[strlen(place)])) return true;
    return false;
}

static bool reports_failure(const char *errors, const expectation *check) {
    char *wanted = memory_format("runtime error: %s\n", check->fails);
    const char *found = strstr(errors, wanted);
    while (found && found > errors && found[-1] != '\n') found = strstr(found + 1, wanted);
    bool ok = found && (!check->where || line_names_place(found + strlen(wanted), check->where));
    free(wanted);
    return ok;
}

static char *compare_output(const char *output, const expectation *check) {
    size_t length = 0;
    for (size_t i = 0; i < check->output_count; i++) length += strlen(check->output[i]) + 1;
    char *wanted = memory_new(length + 1, 1), *end = wanted;
    for (size_t i = 0; i < check->output_count; i++) end += sprintf(end, "%s\n", check->output[i]);
    char *difference = difference_of_lines(output, wanted);
    free(wanted);
    return difference;
}

// Adds the start of what the child said on standard error, and frees `complaint`.
static char *with_errors(char *complaint, const char *errors) {
    enum { SHOWN = 2000 };
    size_t length = strnlen(errors, SHOWN);
    if (length > 0 && errors[length - 1] == '\n') length--;
    char *text = memory_format("%s%s%.*s", complaint, length ? ":\n" : "", (int)length, errors);
    free(complaint);
    return text;
}

static char *judge(const expectation *check, const child_outcome *child) {
    if (WIFSIGNALED(child->status))
        return with_errors(memory_format("ended by a signal (%s)", strsignal(WTERMSIG(child->status))), child->errors);
    int status = WEXITSTATUS(child->status);
    if (status != expected_status(check))
        return with_errors(memory_format("exit status %d instead of %d", status, expected_status(check)),
                           child->errors);
    if (check->kind == EXPECT_ERROR) {
        if (reports_code(child->errors, check)) return NULL;
        return with_errors(memory_format("no %s%s", check->code, check->on_this_line ? " on this line" : ""),
                           child->errors);
    }
    char *difference = compare_output(child->output, check);
    if (difference || !check->fails || reports_failure(child->errors, check)) return difference;
    return with_errors(memory_format("no failure `%s`%s%s", check->fails, check->where ? " at " : "",
                                     check->where ? check->where : ""),
                       child->errors);
}

static const char **command_line(const char *path, const expectation *check, const char *backend, const char *threads) {
    static const char *const commands[] = {[EXPECT_RUN] = "run", [EXPECT_TEST] = "test", [EXPECT_ERROR] = "check"};
    const char **words = NULL;
    size_t count = 0;
    MEMORY_APPEND(words, count, "isobit");
    MEMORY_APPEND(words, count, commands[check->kind]);
    if (backend) MEMORY_APPEND(words, count, backend);
    if (threads) MEMORY_APPEND(words, count, threads);
    for (size_t i = 0; i < check->argument_count; i++) MEMORY_APPEND(words, count, check->arguments[i]);
    MEMORY_APPEND(words, count, "--");
    MEMORY_APPEND(words, count, path_base_name(path));
    MEMORY_APPEND(words, count, NULL);
    return words;
}

// Only a script that is named alone runs nothing but its own tests. Anything else would start this check again.
static bool would_repeat_itself(const char *path, const expectation *check) {
    return check->kind == EXPECT_TEST && (!path_is_script(path) || check->argument_count > 0);
}

char *trial_run(const char *path, const expectation *check, const cli_options *options) {
    if (check->mistake) return memory_format("%s", check->mistake);
    if (would_repeat_itself(path, check)) return memory_format("`// test:` is for a script, and takes no arguments");
    char *backend = options->backend ? memory_format("--backend=%s", options->backend) : NULL;
    char *threads = options->threads ? memory_format("--threads=%u", options->threads) : NULL;
    char *folder = path_folder(path);
    const char **words = command_line(path, check, backend, threads);
    child_outcome child;
    char *fault = child_run(folder, words, options->one_process ? command_dispatch : NULL, &child)
                      ? judge(check, &child)
                      : memory_format("cannot run isobit: %s", strerror(errno));
    free(child.output);
    free(child.errors);
    free(words);
    free(folder);
    free(threads);
    free(backend);
    return fault;
}
