// main.c: the `isobit` program. It uses the library through isobit.h alone.
#include "cli/commands/commands.h"
#include "cli/system/interrupt.h"
#include "cli/system/output_file.h"
#include "cli/system/report.h"

#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

static const cli_command commands[] = {
    {"run", "FILE", "evaluate a scene (.esn), or run a script's main (.ssp)", PATHS_ONE, OPTIONS_RUN, command_run},
    {"check", "FILE...", "compile only, and report every error", PATHS_MANY, OPTIONS_BACKEND, command_check},
    {"test", "PATH...", "run scripts' tests and check files that carry expectations; folders are searched", PATHS_MANY,
     OPTIONS_BACKEND | OPTIONS_TEST, command_test},
    {"bench", "FILE", "as run, timed: the median frame, and a row per launch", PATHS_ONE, OPTIONS_RUN | OPTIONS_JSON,
     command_bench},
    {"explain", "FILE", "as run, showing the plan: launches, what was fused, bytes kept, checks left", PATHS_ONE,
     OPTIONS_RUN, command_explain},
    {"verify", "FILE", "as run, on every back end present; names the first node and element that differ", PATHS_ONE,
     OPTIONS_RUN & ~OPTIONS_REALTIME, command_verify},
    {"gpu", "FILE", "write device code for each kernel in the file", PATHS_ONE, OPTIONS_EMIT | OPTIONS_CODE,
     command_gpu},
    {"export-c", "FILE", "write a scene, or a file's grid kernels, as C that needs only libc", PATHS_ONE, OPTIONS_CODE,
     command_export_c},
    {"play", "FILE", "a window, with sound, input and reload on save", PATHS_ONE, OPTIONS_RUN & ~OPTIONS_WRITE,
     command_play},
    {"devices", "", "list the back ends and devices found, and why one is missing", PATHS_NONE, 0, command_devices},
};
enum { COMMAND_COUNT = sizeof commands / sizeof *commands };

static void print_overview(FILE *to) {
    fputs("isobit: data-parallel kernels that give the same bits on every back end\n\n"
          "Usage: isobit COMMAND [OPTIONS], isobit COMMAND --help, isobit --version\n\nCommands:\n",
          to);
    for (const cli_command *command = commands; command < commands + COMMAND_COUNT; command++)
        fprintf(to, "  %-9s%-9s%s\n", command->name, command->operands, command->summary);
}

static void print_help(void) {
    print_overview(stdout);
    puts("\nOptions, with their defaults:");
    options_print_help(~0U);
    puts("\nExample:\n  isobit run grade.esn --in photo=in.jpg --param exposure=1.1 --out result=out.png");
}

static void print_command_help(const cli_command *command) {
    printf("Usage: isobit %s %s%s\n  %s\n", command->name, command->operands, command->accepts ? " [OPTIONS]" : "",
           command->summary);
    if (command->accepts) puts("\nOptions, with their defaults:");
    options_print_help(command->accepts);
}

static int run_command(const cli_command *command, char *const *words) {
    cli_options options;
    int status = EXIT_SUCCESS;
    if (!options_parse(command, words, &options)) {
        fprintf(stderr, "See `isobit %s --help`.\n", command->name);
        status = EXIT_USAGE;
    } else if (options.help) {
        print_command_help(command);
    } else if (!command->run(&options)) {
        status = EXIT_FAILURE;
    }
    options_free(&options);
    return status;
}

int command_dispatch(char *const *words) {
    const char *first = words[0];
    if (!first) {
        print_overview(stderr);
        return EXIT_USAGE;
    }
    if (strcmp(first, "help") == 0 && words[1] && strcmp(words[1], "help") != 0)
        return command_dispatch((char *[]){words[1], "--help", NULL});
    if (strcmp(first, "--help") == 0 || strcmp(first, "-h") == 0 || strcmp(first, "help") == 0) {
        print_help();
        return EXIT_SUCCESS;
    }
    if (strcmp(first, "--version") == 0) {
        printf("isobit %s\n", isobit_version());
        return EXIT_SUCCESS;
    }
    for (const cli_command *command = commands; command < commands + COMMAND_COUNT; command++)
        if (strcmp(first, command->name) == 0) return run_command(command, words + 1);
    report_error("unknown command `%s`\nSee `isobit --help`.", first);
    return EXIT_USAGE;
}

// Otherwise a file that we open could get the number of a closed standard stream, and with it what is printed.
static void occupy_standard_descriptors(void) {
    for (int descriptor = STDIN_FILENO; descriptor <= STDERR_FILENO; descriptor++)
        if (fcntl(descriptor, F_GETFD) < 0) open("/dev/null", O_RDONLY);
}

int main(int count, char **arguments) {
    occupy_standard_descriptors();
    interrupt_install();
    atexit(output_file_remove_unfinished);
    int status = command_dispatch(arguments + (count > 0));
    return report_flush() ? status : EXIT_FAILURE;
}
