// From LLVM IR to running code, and the cache between them.
#include "backend/cache.h"
#include "backend/cpu/jit.h"
#include "sanitizers.h"
#include "scratch_folder.h"

#include <glob.h>
#include <malloc.h>
#include <pthread.h>
#include <setjmp.h>
#include <stdatomic.h>
#include <string.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <sys/wait.h>

#include <cmocka.h>
#include <llvm-c/Core.h>
#include <llvm-c/IRReader.h>
#include <llvm-c/Linker.h>

static diag_list diags;
static cpu_target target;
static atomic_int generated;

static int begin(void **state) {
    setenv("ISOBIT_CACHE", "cache", true);
    setenv("ISOBIT_VERIFY", "1", true);
    unsetenv("ISOBIT_DUMP");
    unsetenv("ISOBIT_CPU_ISA");
    generated = 0;
    diag_clear(&diags);
    return !cpu_target_choose(&target, &diags) || scratch_enter(state);
}

// Makes `void entry(ptr %p)` from the text of its body.
static void generate(void *body, LLVMModuleRef module, const char *entry) {
    char text[2000];
    snprintf(text, sizeof text, "declare void @absent()\n define void @%s(ptr %%p) {\n%s\n ret void\n}", entry,
             (const char *)body);
    LLVMMemoryBufferRef buffer = LLVMCreateMemoryBufferWithMemoryRangeCopy(text, strlen(text), "");
    LLVMModuleRef parsed;
    char *message = NULL;
    if (LLVMParseIRInContext(LLVMGetModuleContext(module), buffer, &parsed, &message)) fail_msg("%s", message);
    LLVMLinkModules2(module, parsed);
    generated++;
}

static cpu_code *load(const char *body, diag_list *errors) {
    return cpu_code_load(&target, body, strlen(body), generate, (void *)body, errors);
}

static bool run(const char *body, void *data, diag_list *errors) {
    cpu_code *code = load(body, errors);
    if (code) ((void (*)(void *))cpu_code_entry(code))(data);
    cpu_code_free(code);
    return code;
}

static bool can_store(int number) {
    char body[64];
    snprintf(body, sizeof body, "store i32 %d, ptr %%p", number);
    diag_list errors = {0};
    int stored = -1;
    return run(body, &stored, &errors) && stored == number;
}

static size_t count_files(const char *pattern) {
    glob_t found;
    size_t count = glob(pattern, 0, NULL, &found) ? 0 : found.gl_pathc;
    globfree(&found);
    return count;
}

static const char *only_file(arena *memory, const char *pattern) {
    glob_t found;
    assert_int_equal(glob(pattern, 0, NULL, &found), 0);
    assert_int_equal(found.gl_pathc, 1);
    const char *path = text_format(memory, "%s", found.gl_pathv[0]);
    globfree(&found);
    return path;
}

static bool file_has(arena *memory, const char *pattern, const char *text) {
    return strstr(source_read(memory, only_file(memory, pattern), (source_span){0}, &diags)->text, text);
}

static const struct {
    const char *name, *vector_register;
} isas[] = {{"avx512", "zmm"}, {"avx2", "ymm"}, {"neon", ".4s"}, {"baseline", NULL}};

// Returns whether the host runs it.
static bool choose(const char *isa) {
    setenv("ISOBIT_CPU_ISA", isa, true);
    return cpu_target_choose(&target, &diags);
}

static const char square_less_one[] = "%a = load <16 x float>, ptr %p, align 4\n"
                                      "%b = fmul <16 x float> %a, %a\n"
                                      "%c = fsub <16 x float> %b, splat (float 1.00048828125)\n"
                                      "store <16 x float> %c, ptr %p, align 4";

static void each_isa_uses_its_own_width_and_fuses_nothing(void **state) {
    for (size_t index = 0; index < COUNT_OF(isas); index++) {
        const char *name = isas[index].name;
        if (!choose(name)) continue;
        setenv("ISOBIT_DUMP", name, true);
        float lanes[16] = {[15] = 1 + 0x1p-12f};
        assert_true(run(square_less_one, lanes, &diags));
        assert_true(lanes[15] == 0);
        const char *assembly = text_format(*state, "%s/*.s", name);
        assert_int_equal(file_has(*state, assembly, "zmm"), target.isa == CPU_ISA_AVX512);
        if (isas[index].vector_register) assert_true(file_has(*state, assembly, isas[index].vector_register));
        assert_true(file_has(*state, text_format(*state, "%s/*.ll", name), "fmul <16 x float>"));
        assert_true(file_has(*state, text_format(*state, "%s/*.key", name), square_less_one));
    }
    assert_int_equal(count_files("cache/code/*/*"), generated);
    assert_int_not_equal(generated, 0);
}

static void the_baseline_finds_its_routines(void **state) {
    (void)state;
    assert_true(choose("baseline"));
    float value = 1 + 0x1p-12f;
    assert_true(run("%a = load float, ptr %p\n"
                    "%h = fptrunc float %a to half\n"
                    "%w = fpext half %h to float\n"
                    "%f = call float @llvm.floor.f32(float %a)\n"
                    "%r = call float @llvm.fma.f32(float %a, float %a, float -1.00048828125)\n"
                    "%s = fmul float %r, %w\n"
                    "%t = fmul float %s, %f\n"
                    "store float %t, ptr %p",
                    &value, &diags));
    assert_true(value == 0x1p-24f);
}

static void expect_failure(const char *text) {
    assert_int_equal(diags.kind, DIAG_BACKEND);
    if (!strstr(diag_text(&diags), text)) fail_msg("%s", diag_text(&diags));
    diag_clear(&diags);
}

static void faults_become_errors(void **state) {
    (void)state;
    assert_null(load("%a = add i32 %a, 1", &diags));
    expect_failure("Only PHI nodes may reference their own value");
    for (int round = 0; round < 2; round++) {
        assert_null(load("call void @absent()", &diags));
        expect_failure("absent");
    }
    if (__lsan_disable) __lsan_disable(); // what LLVM held when it gave up cannot be freed
    assert_null(load("call void @llvm.nvvm.barrier0()", &diags));
    if (__lsan_enable) __lsan_enable();
    expect_failure("Cannot select");
    assert_true(can_store(1));
    assert_false(choose("vax"));
    expect_failure("ISOBIT_CPU_ISA is `vax`");
}

static void code_is_compiled_once(void **state) {
    (void)state;
    assert_true(can_store(1) && can_store(2) && can_store(1) && can_store(2));
    assert_int_equal(generated, 2);
    struct stat status;
    stat("cache/code", &status);
    assert_int_equal(status.st_mode & 0777, 0700);
}

static void code_lasts_until_its_last_holder_frees_it(void **state) {
    (void)state;
    cpu_code *held = load("store i32 1, ptr %p", &diags);
    assert_true(can_store(1));
    int stored = 0;
    ((void (*)(int *))cpu_code_entry(held))(&stored);
    assert_int_equal(stored, 1);
    cpu_code_free(held);
}

static void a_damaged_entry_is_replaced(void **state) {
    assert_true(can_store(1));
    const char *path = only_file(*state, "cache/code/*/*");
    FILE *entry = fopen(path, "r+");
    fseek(entry, 72, SEEK_SET);
    fputs("damage", entry);
    fclose(entry);
    assert_true(can_store(1));
    assert_true(!truncate(path, 100) && can_store(1));
    assert_true(!truncate(path, 0) && can_store(1));
    assert_true(can_store(1));
    assert_int_equal(generated, 4);
}

static void an_unfit_folder_costs_only_time(void **state) {
    (void)state;
    assert_true(can_store(1));
    chmod("cache/code", 0777);
    assert_true(can_store(1));
    fclose(fopen("file", "w"));
    setenv("ISOBIT_CACHE", "file/cache", true);
    assert_true(can_store(1));
    assert_int_equal(generated, 3);
}

static void the_default_folder_is_xdgs(void **state) {
    (void)state;
    unsetenv("ISOBIT_CACHE");
    setenv("XDG_CACHE_HOME", scratch_path, true);
    assert_true(can_store(1));
    assert_int_equal(count_files("isobit/code/*/*"), 1);
}

static void a_shelf_is_bounded_and_keeps_the_newest(void **state) {
    size_t size = CACHE_SHELF_BYTES / 4;
    const char *bytes = NEW_ARRAY(*state, char, size);
    for (int entry = 0; entry < 10; entry++) {
        cache_name name = cache_name_of("", &entry, sizeof entry);
        memcpy(name.text, "00", 2);
        cache_write(*state, &name, bytes, size);
        assert_non_null(cache_read(*state, &name, &size));
    }
    assert_in_range(count_files("cache/code/00/*"), 2, 4);
}

// From the list of mappings, in which an emulator leaves its own out.
static long mapped_pages(void) {
    unsigned long start, end, bytes = 0;
    FILE *mappings = fopen("/proc/self/maps", "r");
    while (fscanf(mappings, "%lx-%lx%*[^\n]", &start, &end) == 2) bytes += end - start;
    fclose(mappings);
    return (long)bytes / getpagesize();
}

static void freed_code_leaves_nothing(void **state) {
    (void)state;
    SKIP_UNDER_ANY_SANITIZER();
    size_t heap = 0;
    long pages = 0;
    for (int round = 0; round < 3000; round++) {
        if (round == 1000) heap = mallinfo2().uordblks, pages = mapped_pages();
        assert_true(can_store(round % 20 ? 0 : round));
    }
    assert_in_range(mallinfo2().uordblks, 0, heap + 32000);
    assert_in_range(mapped_pages(), 0, pages + 100);
}

static void generate_too_much(void *uses_new, LLVMModuleRef module, const char *entry) {
    static char text[1 << 16];
    (void)entry;
    for (unsigned number = 0; number < (uses_new ? 1 << 21 : 1 << 12); number++) {
        memcpy(text, &number, sizeof number);
        if (uses_new)
            LLVMAddGlobal(module, LLVMInt8TypeInContext(LLVMGetModuleContext(module)), "");
        else
            LLVMMDStringInContext2(LLVMGetModuleContext(module), text, sizeof text);
    }
}

static void leave_room(rlim_t bytes) {
    struct rlimit limit;
    getrlimit(RLIMIT_AS, &limit);
    limit.rlim_cur = bytes == RLIM_INFINITY ? limit.rlim_max : (rlim_t)(mapped_pages() * getpagesize()) + bytes;
    setrlimit(RLIMIT_AS, &limit);
}

static void a_lack_of_memory_is_an_error(void **state) {
    SKIP_UNDER_ANY_SANITIZER();
    SKIP_UNDER_EMULATOR();
    for (int round = 0; round < 3; round++) {
        leave_room(round ? 20 << 20 : 1 << 20);
        cpu_code *code = cpu_code_load(&target, "", 0, generate_too_much, round == 1 ? state : NULL, &diags);
        leave_room(RLIM_INFINITY);
        assert_null(code);
        assert_int_equal(diags.kind, DIAG_MEMORY);
        diag_clear(&diags);
        assert_true(can_store(round));
    }
}

// Returns NULL if all went well.
static void *store_many(void *failure) {
    for (int number = 0; number < 30; number++)
        if (!can_store(number)) return failure;
    return NULL;
}

static void threads_and_forked_children_share_an_empty_cache(void **state) {
    pthread_t threads[3];
    for (size_t index = 0; index < COUNT_OF(threads); index++) {
        pthread_create(&threads[index], NULL, store_many, state);
        usleep(3000);
        if (fork()) continue;
        alarm(60);
        _exit(store_many(state) != NULL);
    }
    for (size_t index = 0; index < COUNT_OF(threads); index++) {
        void *failure;
        int status = -1;
        pthread_join(threads[index], &failure);
        wait(&status);
        assert_null(failure);
        assert_int_equal(status, 0);
    }
    assert_int_equal(count_files("cache/code/*/*"), 30);
}

#define JIT_TEST(test) cmocka_unit_test_setup_teardown(test, begin, scratch_leave)

int main(void) {
    const struct CMUnitTest tests[] = {
        JIT_TEST(each_isa_uses_its_own_width_and_fuses_nothing),
        JIT_TEST(the_baseline_finds_its_routines),
        JIT_TEST(faults_become_errors),
        JIT_TEST(code_is_compiled_once),
        JIT_TEST(code_lasts_until_its_last_holder_frees_it),
        JIT_TEST(a_damaged_entry_is_replaced),
        JIT_TEST(an_unfit_folder_costs_only_time),
        JIT_TEST(the_default_folder_is_xdgs),
        JIT_TEST(a_shelf_is_bounded_and_keeps_the_newest),
        JIT_TEST(freed_code_leaves_nothing),
        JIT_TEST(a_lack_of_memory_is_an_error),
        JIT_TEST(threads_and_forked_children_share_an_empty_cache),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
