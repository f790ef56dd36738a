// test.c: `isobit test`. Each expectation counts once, and so does each test of a script.
// A `// test:` comment describes what this command prints for its script, named alone. So in that one case the script's
// tests run and its comments are not checked; in a folder or beside other paths, the comment stands for the tests.
#include "cli/commands/commands.h"
#include "cli/run/program.h"
#include "cli/system/memory.h"
#include "cli/system/path.h"
#include "cli/system/progress.h"
#include "cli/system/stream.h"
#include "cli/testing/trial.h"

#include <errno.h>
#include <fts.h>
#include <stdlib.h>
#include <string.h>

typedef struct {
    const cli_options *options;
    char **files;
    size_t file_count, passed, failed;
    bool named_alone;
    const char *path; // of the file in hand
} suite;

static void fail_file(suite *self, const char *path, const char *reason) {
    progress_hide();
    printf("FAIL  %s: %s\n", path, reason);
    self->failed++;
}

static int compare_names(const FTSENT **a, const FTSENT **b) { return strcmp((*a)->fts_name, (*b)->fts_name); }

// Inside a folder, hidden entries and links to other folders are passed over.
static void visit(suite *self, FTS *walk, FTSENT *entry) {
    bool is_named = entry->fts_level == FTS_ROOTLEVEL;
    if (!is_named && entry->fts_name[0] == '.') {
        fts_set(walk, entry, FTS_SKIP);
    } else if (entry->fts_info == FTS_DNR || entry->fts_info == FTS_ERR || entry->fts_info == FTS_NS) {
        report_file_error(entry->fts_path, "cannot read it: %s", strerror(entry->fts_errno));
        self->failed++;
    } else if (entry->fts_info != FTS_D && entry->fts_info != FTS_DP && (is_named || path_is_source(entry->fts_name))) {
        MEMORY_APPEND(self->files, self->file_count, memory_format("%s", entry->fts_path));
        self->named_alone = is_named && self->options->path_count == 1;
    }
}

static void collect_files(suite *self, const char *path) {
    FTS *walk = fts_open((char *[]){(char *)path, NULL}, FTS_PHYSICAL | FTS_COMFOLLOW | FTS_NOCHDIR, compare_names);
    if (!walk) {
        fail_file(self, path, strerror(errno));
        return;
    }
    for (FTSENT *entry = fts_read(walk); entry; entry = fts_read(walk)) visit(self, walk, entry);
    fts_close(walk);
}

static void count_script_test(void *user, const char *name, const char *failure) {
    suite *self = user;
    if (!failure) {
        self->passed++;
        return;
    }
    progress_hide();
    printf("FAIL  %s%s%s: %s\n", self->named_alone ? "" : self->path, self->named_alone ? "" : ": ", name, failure);
    progress_restore();
    self->failed++;
}

static void run_script_tests(suite *self) {
    program script;
    if (!program_open(&script, self->options, self->path, self->options->backend)
        || !program_check(&script, program_run_tests(&script, count_script_test, self)))
        fail_file(self, self->path, "its tests could not be run");
    program_close(&script);
}

static void run_checks(suite *self, const expectation_list *checks) {
    for (const expectation *check = checks->items; check < checks->items + checks->count; check++) {
        char *fault = trial_run(self->path, check, self->options);
        if (!fault) {
            self->passed++;
            continue;
        }
        char *place = memory_format("%s:%zu", self->path, check->line);
        fail_file(self, place, fault);
        free(place);
        free(fault);
    }
}

static void test_text(suite *self, char *text) {
    expectation_list checks = expectation_parse(text);
    bool describes_tests = expectation_has(&checks, EXPECT_TEST);
    if (path_is_script(self->path) && self->named_alone && (describes_tests || checks.count == 0)) {
        run_script_tests(self);
    } else {
        run_checks(self, &checks);
        if (path_is_script(self->path) && checks.declares_tests && !describes_tests
            && !expectation_has(&checks, EXPECT_ERROR))
            run_script_tests(self);
    }
    expectation_free(&checks);
}

static void test_file(suite *self, const char *path) {
    self->path = path;
    FILE *file = fopen(path, "rbe");
    char *text = file ? stream_read_text(file) : NULL;
    if (text)
        test_text(self, text);
    else
        fail_file(self, path, strerror(errno));
    if (file) fclose(file);
    free(text);
}

bool command_test(const cli_options *options) {
    suite self = {.options = options};
    if (options->one_process) progress_forgo(); // it would mix with what the checks print
    for (size_t i = 0; i < options->path_count; i++) collect_files(&self, options->paths[i]);
    for (size_t i = 0; i < self.file_count; i++) {
        progress_show("file", (int64_t)i, (int64_t)self.file_count);
        test_file(&self, self.files[i]);
        free(self.files[i]);
    }
    free(self.files);
    progress_hide();
    printf("%zu passed, %zu failed\n", self.passed, self.failed);
    // A script may have no tests. Elsewhere, finding nothing is more likely a wrong path.
    if (self.passed + self.failed == 0 && !(self.named_alone && path_is_script(options->paths[0])))
        return report_error("found no tests, and no `// run:`, `// test:` or `// error:` comments");
    return self.failed == 0;
}
