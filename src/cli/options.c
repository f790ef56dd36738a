// options.c: one row describes each option, for the parser and for --help. Options and paths come in any order.
#include "cli/options.h"

#include "cli/system/memory.h"
#include "cli/system/path.h"

#include <ctype.h>
#include <errno.h>
#include <float.h>
#include <stdlib.h>
#include <string.h>

enum { MAX_THREADS = 1024, MAX_WINDOW_SIDE = 1 << 24 };

// Reads digits, and moves *text past them.
static bool take_whole(const char **text, int64_t least, int64_t most, int64_t *out) {
    if (!isdigit((unsigned char)**text)) return false;
    char *end;
    errno = 0;
    *out = strtoll(*text, &end, 10);
    *text = end;
    return errno == 0 && *out >= least && *out <= most;
}

static bool parse_positive(const char *text, double most, double *out) {
    char *end;
    *out = strtod(text, &end);
    return !*end && *out >= FLT_MIN && *out <= most;
}

// The length of a NAME that is followed by "=", or 0.
static size_t name_length(const char *text) {
    size_t length = 0;
    while (isalnum((unsigned char)text[length]) || text[length] == '_' || text[length] == '.') length++;
    return text[length] == '=' ? length : 0;
}

static bool add_setting(cli_settings *settings, const char *text) {
    size_t length = name_length(text);
    cli_setting setting = {NULL, text};
    if (length) setting = (cli_setting){memory_format("%.*s", (int)length, text), text + length + 1};
    MEMORY_APPEND(settings->items, settings->count, setting);
    return *setting.value;
}

static bool is_among(const char *value, const char *const *names) {
    while (*names && strcmp(value, *names) != 0) names++;
    return *names;
}

// Each of these takes an option's value, which is not empty, and says whether it is a good one.

static bool set_backend(cli_options *out, const char *value) {
    return is_among(out->backend = value, (const char *[]){"auto", "interp", "cpu", "cuda", "opencl", NULL});
}

static bool set_emit(cli_options *out, const char *value) {
    return is_among(out->emit = value, (const char *[]){"metal", "opencl", "spirv", "ptx", "cuda", NULL});
}

static bool set_code_path(cli_options *out, const char *value) {
    out->code_path = value;
    return true;
}

static bool set_threads(cli_options *out, const char *value) {
    int64_t threads;
    if (!take_whole(&value, 1, MAX_THREADS, &threads) || *value) return false;
    out->threads = (unsigned)threads;
    return true;
}

static bool set_window(cli_options *out, const char *value) {
    int64_t width, height;
    if (!take_whole(&value, 0, MAX_WINDOW_SIDE, &width) || *value != 'x') return false;
    value++;
    if (!take_whole(&value, 0, MAX_WINDOW_SIDE, &height) || *value) return false;
    out->window[0] = (float)width;
    out->window[1] = (float)height;
    return true;
}

static bool add_print(cli_options *out, const char *value) {
    MEMORY_APPEND(out->prints, out->print_count, value);
    return true;
}

static bool add_input(cli_options *out, const char *value) {
    return name_length(value) && add_setting(&out->inputs, value);
}

static bool add_param(cli_options *out, const char *value) {
    return name_length(value) && add_setting(&out->params, value);
}

static bool add_output(cli_options *out, const char *value) { return add_setting(&out->outputs, value); }

static bool set_frames(cli_options *out, const char *value) {
    return take_whole(&value, 1, INT64_MAX, &out->frames) && !*value;
}

static bool set_fps(cli_options *out, const char *value) { return parse_positive(value, FLT_MAX, &out->fps); }

static bool set_rate(cli_options *out, const char *value) { return parse_positive(value, INT32_MAX, &out->rate); }

static bool set_save_state(cli_options *out, const char *value) {
    out->save_state = value;
    return true;
}

static bool set_load_state(cli_options *out, const char *value) {
    out->load_state = value;
    return true;
}

typedef struct {
    const char *name;
    unsigned set;
    const char *help;
    const char *placeholder, *expected; // an option has these and `take`, or else `flag`
    bool (*take)(cli_options *out, const char *value);
    size_t flag; // the offset of its bool
} option;

#define FLAG(member) NULL, NULL, NULL, offsetof(cli_options, member)
#define VALUE(placeholder, expected, take) placeholder, expected, take, 0

static const option table[] = {
    {"--in", OPTIONS_SCENE, "read an input from a .npy, image or sound file",
     VALUE("NAME=FILE", "NAME=FILE", add_input)},
    {"--param", OPTIONS_PARAM, "set a param, written as in the language", VALUE("NAME=VALUE", "NAME=VALUE", add_param)},
    {"--out", OPTIONS_WRITE, "write the last frame, or each if FILE holds %d or %04d",
     VALUE("[NAME=]FILE", "FILE or NAME=FILE", add_output)},
    {"--print", OPTIONS_SCENE, "print an output or node.port after each frame", VALUE("NAME", "a name", add_print)},
    {"--digest", OPTIONS_WRITE, "print each output's SHA-256 after each frame", FLAG(digest)},
    {"--frames", OPTIONS_FRAMES, "how many frames to run", VALUE("N", "a whole number above 0", set_frames)},
    {"--fps", OPTIONS_SCENE, "time() is the frame's number over F (60)", VALUE("F", "a number above 0", set_fps)},
    {"--rate", OPTIONS_SCENE, "rate() (an input sound's own, or 48000)", VALUE("HZ", "a number above 0", set_rate)},
    {"--window", OPTIONS_SCENE, "window() (0x0)", VALUE("WxH", "a size like 640x480", set_window)},
    {"--realtime", OPTIONS_REALTIME, "do not wait for async nodes; results then depend on timing", FLAG(realtime)},
    {"--load-state", OPTIONS_SCENE, "resume a saved run", VALUE("FILE", "a file", set_load_state)},
    {"--save-state", OPTIONS_SCENE, "save the state after the last frame", VALUE("FILE", "a file", set_save_state)},
    {"--json", OPTIONS_JSON, "give bench's figures as JSON", FLAG(json)},
    {"--one-process", OPTIONS_TEST, "run test's checks in this process, so that a GPU starts only once",
     FLAG(one_process)},
    {"--emit", OPTIONS_EMIT, "metal, opencl, spirv, ptx or cuda",
     VALUE("FORMAT", "metal, opencl, spirv, ptx or cuda", set_emit)},
    {"-o", OPTIONS_CODE, "where the code goes (standard output); export-c writes FILE.h and FILE.c",
     VALUE("FILE", "a file", set_code_path)},
    {"--backend", OPTIONS_BACKEND, "auto, interp, cpu, cuda or opencl (ISOBIT_BACKEND, or auto)",
     VALUE("NAME", "auto, interp, cpu, cuda or opencl", set_backend)},
    {"--threads", OPTIONS_BACKEND, "CPU threads (the cores that this process may use)",
     VALUE("N", "a whole number from 1 to 1024", set_threads)},
};
enum { OPTION_COUNT = sizeof table / sizeof *table };

void options_print_help(unsigned accepted) {
    enum { NAME_COLUMN = 20 };
    for (const option *row = table; row < table + OPTION_COUNT; row++)
        if (row->set & accepted)
            printf("  %s %-*s%s\n", row->name, NAME_COLUMN - (int)strlen(row->name),
                   row->placeholder ? row->placeholder : "", row->help);
}

static const option *find_option(const char *word, size_t length) {
    for (const option *row = table; row < table + OPTION_COUNT; row++)
        if (strlen(row->name) == length && memcmp(row->name, word, length) == 0) return row;
    report_error("unknown option `%.*s`", (int)length, word);
    return NULL;
}

// option = flag | name value | name "=" value. Leaves *words at the last word that it used.
static const option *parse_option(char *const **words, cli_options *out) {
    const char *word = **words;
    size_t length = strcspn(word, "=");
    const option *row = find_option(word, length);
    if (!row) return NULL;
    if (!row->take) {
        *(bool *)((char *)out + row->flag) = true;
        if (!word[length]) return row;
        report_error("%s takes no value", row->name);
        return NULL;
    }
    const char *value = word[length] ? word + length + 1 : *++*words;
    if (!value || !*value)
        report_error("%s needs %s", row->name, row->expected);
    else if (row->take(out, value))
        return row;
    else
        report_error("%s needs %s, not `%s`", row->name, row->expected, value);
    return NULL;
}

static bool check_paths(const cli_command *command, const cli_options *options) {
    if (command->paths != PATHS_NONE && options->path_count == 0)
        return report_error("`%s` needs a file", command->name);
    if (command->paths == PATHS_NONE && options->path_count > 0)
        return report_error("`%s` takes no file, but was given `%s`", command->name, options->paths[0]);
    if (command->paths == PATHS_ONE && options->path_count > 1)
        return report_error("`%s` takes one file, but was also given `%s`", command->name, options->paths[1]);
    return true;
}

static bool check_fit(const cli_command *command, const cli_options *options, const bool *given) {
    // To `bench`, each run of a script's main is a frame.
    unsigned scene_only =
        OPTIONS_SCENE | OPTIONS_WRITE | OPTIONS_REALTIME | (command->accepts & OPTIONS_JSON ? 0 : OPTIONS_FRAMES);
    for (size_t i = 0; i < OPTION_COUNT; i++) {
        if (!given[i]) continue;
        if (!(table[i].set & command->accepts))
            return report_error("`%s` does not take %s", command->name, table[i].name);
        if ((table[i].set & scene_only) && path_is_script(options->paths[0]))
            return report_error("%s is for scenes, and %s is a script", table[i].name, options->paths[0]);
    }
    if (command->accepts == OPTIONS_CODE && !options->code_path)
        return report_error("`%s` needs -o NAME, for NAME.h and NAME.c", command->name);
    if (command->accepts == OPTIONS_CODE
        && (path_has_extension(options->code_path, "c") || path_has_extension(options->code_path, "h")))
        return report_error("`%s` adds .h and .c itself, so leave the extension out of `%s`", command->name,
                            options->code_path);
    return !(command->accepts & OPTIONS_EMIT) || options->emit
           || report_error("`%s` needs --emit metal, opencl, spirv, ptx or cuda", command->name);
}

static bool check_inputs_differ(const cli_settings *inputs) {
    for (size_t i = 0; i < inputs->count; i++)
        for (size_t earlier = 0; earlier < i; earlier++)
            if (strcmp(inputs->items[i].name, inputs->items[earlier].name) == 0)
                return report_error("--in gives `%s` twice", inputs->items[i].name);
    return true;
}

bool options_parse(const cli_command *command, char *const *words, cli_options *out) {
    *out = (cli_options){0};
    bool given[OPTION_COUNT] = {0}, only_paths = false;
    for (; *words; words++) {
        if (only_paths || **words != '-') {
            MEMORY_APPEND(out->paths, out->path_count, *words);
        } else if (strcmp(*words, "--") == 0) {
            only_paths = true;
        } else if (strcmp(*words, "--help") == 0 || strcmp(*words, "-h") == 0) {
            out->help = true;
            return true;
        } else {
            const option *row = parse_option(&words, out);
            if (!row) return false;
            given[row - table] = true;
        }
    }
    return check_paths(command, out) && check_fit(command, out, given) && check_inputs_differ(&out->inputs);
}

static void free_settings(cli_settings *settings) {
    for (size_t i = 0; i < settings->count; i++) free(settings->items[i].name);
    free(settings->items);
}

void options_free(cli_options *options) {
    free_settings(&options->params);
    free_settings(&options->inputs);
    free_settings(&options->outputs);
    free(options->prints);
    free(options->paths);
}

bool options_ask_for_output(const cli_options *options) {
    return options->outputs.count > 0 || options->print_count > 0 || options->digest;
}
