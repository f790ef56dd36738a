// State files and reloading, through the public header. Runs from the root of the repository.
#include "scene_fixture.h"

#include <dirent.h>
#include <signal.h>
#include <sys/resource.h>
#include <sys/stat.h>

static char samples[PATH_MAX];

static void open_everything(void) {
    isobit_scene_free(scene);
    OK(isobit_scene_new(context, text_format(memory, "%s/everything.esn", samples), NULL, &scene));
    count_seconds(false);
}

static text_buffer read_file(const char *path) {
    text_buffer bytes = {.memory = memory};
    FILE *file = fopen(path, "rb");
    assert_non_null(file);
    for (int byte; (byte = fgetc(file)) != EOF;) text_append_bytes(&bytes, &(char){(char)byte}, 1);
    fclose(file);
    return bytes;
}

static const char *counter(const char *type, const char *step) {
    return text_format(memory,
                       "param scale: Int = 1; input start: Rows<Int>;\n"
                       "node zero: Rows<%s> { domain = 1; }\n"
                       "node n: kernel { input x: Rows<%s> <~ n.result from zero.result; param s: Int = scale;\n"
                       "    input y: Rows<Int> <- start; output result: Rows<%s>; compute { sample(x) + %s } }\n"
                       "output result <- n.result;",
                       type, type, type, step);
}

static void start_counter(void) {
    static const int32_t start = 100;
    compile(counter("Int", "s"));
    OK(isobit_scene_bind(scene, "start", &start, rows(1), NULL));
}

TEST(a_resumed_or_reloaded_run_is_an_unbroken_one) {
    enum { FRAMES = 12 };
    open_everything();
    const char *unbroken = frames(FRAMES);
    for (int cut = 0; cut < FRAMES; cut++) {
        OK(isobit_scene_reset(scene));
        const char *first = frames(cut);
        OK(isobit_scene_save_state(scene, "saved"));
        OK(isobit_scene_reload(scene, NULL, NULL));
        assert_string_equal(text_format(memory, "%s%s", first, frames(FRAMES - cut)), unbroken);
        open_everything();
        OK(isobit_scene_load_state(scene, "saved"));
        assert_string_equal(text_format(memory, "%s%s", first, frames(FRAMES - cut)), unbroken);
    }
}

TEST(a_run_under_way_keeps_the_params_that_it_started_with) {
    open_everything();
    frames(4);
    OK(isobit_scene_set_param_text(scene, "step", "100"));
    OK(isobit_scene_save_state(scene, "saved"));
    OK(isobit_scene_load_state(scene, "saved"));
    OK(isobit_scene_request(scene, "slow.result"));
    frames(1);
    assert_string_equal(result("slow.result"), "[9]");
    frames(2);
    assert_string_equal(result("slow.result"), "[500]");
}

TEST(a_file_of_version_1_is_read) {
    open_everything();
    frames(4);
    const char *unbroken = frames(6);
    OK(isobit_scene_load_state(scene, text_format(memory, "%s/version-1.state", samples)));
    assert_int_equal(isobit_scene_frame(scene), 4);
    assert_string_equal(frames(6), unbroken);
}

TEST(any_damage_is_refused_and_changes_nothing) {
    start_counter();
    frames(2);
    OK(isobit_scene_save_state(scene, "good"));
    frames(1);
    text_buffer good = read_file("good");
    for (size_t i = 0; i < good.length; i++) {
        write_file("cut", good.data, i);
        REFUSED(isobit_scene_load_state(scene, "cut"), ISOBIT_ERROR_FILE, "the state file cut is damaged");
        good.data[i] ^= 0x10;
        write_file("flipped", good.data, good.length);
        good.data[i] ^= 0x10;
        REFUSED(isobit_scene_load_state(scene, "flipped"), ISOBIT_ERROR_FILE, "flipped");
    }
    good.data[8] = 2;
    write_file("newer", good.data, good.length);
    REFUSED(isobit_scene_load_state(scene, "newer"), ISOBIT_ERROR_FILE, "format version 2");
    REFUSED(isobit_scene_load_state(scene, "absent"), ISOBIT_ERROR_FILE, "absent: No such file");
    REFUSED(isobit_scene_load_state(scene, "."), ISOBIT_ERROR_FILE, "not a regular file");
    assert_string_equal(frames(1), "[4]");
}

TEST(another_scenes_file_is_refused_by_name) {
    compile("node n: Rows<Int> { domain = 1; } output result <- n.result;");
    OK(isobit_scene_save_state(scene, "stateless"));
    start_counter();
    frames(1);
    OK(isobit_scene_save_state(scene, "ints"));
    REFUSED(isobit_scene_load_state(scene, "stateless"), ISOBIT_ERROR_FILE, "it lacks `n.result`");
    compile(counter("Vec2", "1.0"));
    REFUSED(isobit_scene_load_state(scene, "ints"), ISOBIT_ERROR_FILE,
            "ints does not match test.esn: it holds `n.result` as Rows<i32>, and the scene as Rows<f32*2>");
    open_everything();
    REFUSED(isobit_scene_load_state(scene, "ints"), ISOBIT_ERROR_FILE, "`n.result`, which the scene does not keep");
}

static int count_files(void) {
    int count = 0;
    DIR *folder = opendir(".");
    for (const struct dirent *entry; (entry = readdir(folder));) count += entry->d_type != DT_DIR;
    closedir(folder);
    return count;
}

TEST(a_file_is_written_whole_or_not_at_all) {
    start_counter();
    frames(1);
    OK(isobit_scene_save_state(scene, "saved"));
    frames(1);
    struct rlimit usual;
    getrlimit(RLIMIT_FSIZE, &usual);
    signal(SIGXFSZ, SIG_IGN);
    setrlimit(RLIMIT_FSIZE, &(struct rlimit){40, usual.rlim_max});
    isobit_status status = isobit_scene_save_state(scene, "saved");
    setrlimit(RLIMIT_FSIZE, &usual);
    REFUSED(status, ISOBIT_ERROR_FILE, "cannot write the state file saved");
    REFUSED(isobit_scene_save_state(scene, "absent/saved"), ISOBIT_ERROR_FILE, "absent/saved");
    assert_int_equal(count_files(), 1);
    OK(isobit_scene_load_state(scene, "saved"));
    assert_string_equal(frames(1), "[2]");

    assert_int_equal(mkfifo("pipe", 0600) || symlink("saved", "link"), 0);
    REFUSED(isobit_scene_save_state(scene, "pipe"), ISOBIT_ERROR_FILE, "not a regular file");
    OK(isobit_scene_save_state(scene, "link"));
    OK(isobit_scene_load_state(scene, "saved"));
    assert_string_equal(frames(1), "[3]");
}

TEST(a_reload_keeps_what_has_not_changed_its_type) {
    start_counter();
    OK(isobit_scene_set_param_text(scene, "scale", "2"));
    OK(isobit_scene_request(scene, "zero.result"));
    assert_string_equal(frames(2), "[2][4]");
    OK(isobit_scene_reload(scene, NULL, counter("Int", "s * sample(y)")));
    assert_string_equal(frames(1), "[204]");
    assert_string_equal(result("zero.result"), "[0]");
    OK(isobit_scene_reload(scene, NULL, counter("Float", "float(s)")));
    assert_string_equal(frames(1), "[2.0]");
    assert_int_equal(isobit_scene_frame(scene), 4);
}

TEST(a_failed_reload_changes_nothing) {
    start_counter();
    write_text("live.esn", counter("Int", "1"));
    OK(isobit_scene_reload(scene, "live.esn", NULL));
    assert_string_equal(frames(1), "[1]");
    const isobit_scene_info *info = isobit_scene_describe(scene);
    write_text("live.esn", counter("Int", "true"));
    REFUSED(isobit_scene_reload(scene, NULL, NULL), ISOBIT_ERROR_COMPILE, "live.esn:");
    assert_string_equal(info->files[0], "live.esn");
    assert_string_equal(result("result"), "[1]");
    assert_string_equal(frames(1), "[2]");

    write_text("live.esn", counter("Int", "10"));
    isobit_scene_cancel(scene);
    OK(isobit_scene_reload(scene, NULL, NULL));
    REFUSED(isobit_scene_run(scene), ISOBIT_CANCELLED, "cancelled");
    isobit_scene_resume(scene);
    assert_string_equal(frames(1), "[12]");
}

int main(void) {
    if (!realpath("tests/state", samples)) return EXIT_FAILURE;
    const struct CMUnitTest tests[] = {
        SCENE_TEST(a_resumed_or_reloaded_run_is_an_unbroken_one),
        SCENE_TEST(a_run_under_way_keeps_the_params_that_it_started_with),
        SCENE_TEST(a_file_of_version_1_is_read),
        SCENE_TEST(any_damage_is_refused_and_changes_nothing),
        SCENE_TEST(another_scenes_file_is_refused_by_name),
        SCENE_TEST(a_file_is_written_whole_or_not_at_all),
        SCENE_TEST(a_reload_keeps_what_has_not_changed_its_type),
        SCENE_TEST(a_failed_reload_changes_nothing),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
