// options.h: the command line, parsed.
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

enum { EXIT_USAGE = 2 };

// NAME=VALUE. The name is NULL in `--out FILE`.
typedef struct {
    char *name;
    const char *value;
} cli_setting;

typedef struct {
    cli_setting *items;
    size_t count;
} cli_settings;

// What was not given is 0 or NULL. Strings point into the process's arguments.
typedef struct {
    const char **paths;
    size_t path_count;
    const char *backend;
    unsigned threads;
    cli_settings params, inputs, outputs;
    const char **prints;
    size_t print_count;
    int64_t frames;
    double fps, rate;
    float window[2];
    const char *save_state, *load_state;
    const char *emit, *code_path;
    bool digest, realtime, json, one_process, help;
} cli_options;

// The sets of options that a command may take.
enum {
    OPTIONS_BACKEND = 1 << 0,
    OPTIONS_PARAM = 1 << 1,
    OPTIONS_FRAMES = 1 << 2,
    OPTIONS_SCENE = 1 << 3, // not for a script
    OPTIONS_REALTIME = 1 << 4,
    OPTIONS_JSON = 1 << 5,
    OPTIONS_EMIT = 1 << 6,
    OPTIONS_CODE = 1 << 7,
    OPTIONS_WRITE = 1 << 8, // not for a script
    OPTIONS_TEST = 1 << 9,
    OPTIONS_RUN = OPTIONS_WRITE | OPTIONS_BACKEND | OPTIONS_PARAM | OPTIONS_FRAMES | OPTIONS_SCENE | OPTIONS_REALTIME,
};

typedef enum { PATHS_NONE, PATHS_ONE, PATHS_MANY } cli_path_count;

typedef struct {
    const char *name, *operands, *summary;
    cli_path_count paths;
    unsigned accepts;
    bool (*run)(const cli_options *options);
} cli_command;

// `words` follow the command's name and end with NULL. False after reporting bad usage; free `out` either way.
bool options_parse(const cli_command *command, char *const *words, cli_options *out);
void options_free(cli_options *options);
void options_print_help(unsigned accepted);

bool options_ask_for_output(const cli_options *options);
