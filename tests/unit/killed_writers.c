// killed_writers.c: a process that dies, or finds no room, while it writes a state file or a cache entry.
#include "backend/cache.h"
#include "scene_fixture.h"

#include <fcntl.h>
#include <glob.h>
#include <signal.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <sys/wait.h>

enum { PRIVATE = 100 }; // an exit status

// Writes in a child whose files cannot grow past `room`. With SIG_DFL, a write that finds no room at all kills it.
static int write_with(rlim_t room, void (*when_full)(int), void (*write_it)(void)) {
    pid_t child = fork();
    if (!child) {
        prctl(PR_SET_DUMPABLE, 0);
        signal(SIGXFSZ, when_full);
        setrlimit(RLIMIT_FSIZE, &(struct rlimit){room, room});
        write_it();
        _exit(0);
    }
    int status;
    assert_int_equal(waitpid(child, &status, 0), child);
    return WIFSIGNALED(status) ? WTERMSIG(status) : WEXITSTATUS(status);
}

static void save(void) { isobit_scene_save_state(scene, "saved"); }

TEST(the_earlier_state_outlives_a_killed_writer) {
    compile("node zero: Rows<Int> { domain = 1; }"
            "node n: kernel { input x: Rows<Int> <~ n.r from zero.result; output r: Rows<Int>;"
            "                 compute { sample(x) + 1 } }"
            "output result <- n.r;");
    frames(1);
    save();
    frames(1);
    for (rlim_t room = 0; room <= 60; room += 20) {
        assert_int_equal(write_with(room, SIG_DFL, save), SIGXFSZ);
        OK(isobit_scene_load_state(scene, "saved"));
        assert_string_equal(frames(1), "[2]");
    }
    int unnamed = open(".", O_WRONLY | O_TMPFILE, S_IRUSR);
    if (unnamed < 0) skip(); // this file system has no such files
    close(unnamed);
    assert_int_equal(glob(".isobit-*", 0, NULL, &(glob_t){0}), GLOB_NOMATCH);
}

// The file that is being written is the one that could not grow.
static void exit_with_its_mode(int number) {
    (void)number;
    struct stat status;
    for (int descriptor = STDERR_FILENO + 1; descriptor < FD_SETSIZE; descriptor++)
        if (fcntl(descriptor, F_GETFD) == FD_CLOEXEC && !fstat(descriptor, &status) && S_ISREG(status.st_mode)
            && !status.st_size)
            _exit((status.st_mode & ACCESSPERMS) == (S_IRUSR | S_IWUSR) ? PRIVATE : 0);
}

TEST(a_private_state_is_private_while_it_is_written) {
    compile("node n: Rows<Int> { domain = 100000; async = true; } output result <- n.result;");
    OK(isobit_scene_run(scene));
    save();
    chmod("saved", S_IRUSR | S_IWUSR);
    mode_t usual = umask(0);
    assert_int_equal(write_with(0, exit_with_its_mode, save), PRIVATE);
    umask(usual);
}

static cache_name entry;

static void replace_entry(void) { cache_write(memory, &entry, "later", sizeof "later"); }

TEST(the_earlier_entry_outlives_a_killed_writer_and_a_full_disk) {
    size_t size;
    setenv("ISOBIT_CACHE", "cache", true);
    entry = cache_name_of("target", "key", 3);
    cache_write(memory, &entry, "earlier", sizeof "earlier");
    assert_int_equal(write_with(0, SIG_DFL, replace_entry), SIGXFSZ);
    assert_int_equal(write_with(10, SIG_IGN, replace_entry), 0);
    assert_string_equal(cache_read(memory, &entry, &size), "earlier");
}

TEST(the_cache_is_private_whatever_the_umask) {
    setenv("ISOBIT_CACHE", "cache", true);
    entry = cache_name_of("target", "key", 3);
    mode_t usual = umask(0);
    replace_entry();
    umask(usual);
    const char *shelf = text_format(memory, "cache/code/%.2s", entry.text);
    const char *paths[] = {"cache", "cache/code", shelf, text_format(memory, "%s/%s", shelf, entry.text)};
    for (size_t i = 0; i < COUNT_OF(paths); i++) {
        struct stat status;
        assert_int_equal(stat(paths[i], &status), 0);
        assert_int_equal(status.st_mode & (S_IRWXG | S_IRWXO), 0);
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        SCENE_TEST(the_earlier_state_outlives_a_killed_writer),
        SCENE_TEST(a_private_state_is_private_while_it_is_written),
        SCENE_TEST(the_earlier_entry_outlives_a_killed_writer_and_a_full_disk),
        SCENE_TEST(the_cache_is_private_whatever_the_umask),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
