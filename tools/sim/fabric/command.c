#include "tools/sim/fabric/command.h"

#include <stdio.h>
#include <string.h>

#include "control/config/suggest.h"
#include "control/config/text.h"
#include "tools/sim/serve/serve.h"

#define USAGE_WIDTH 16

static const struct verb {
    const char *name;
    const char *arguments;
    const char *summary;
    bool (*run)(int argc, char **argv, struct error *error);
} verbs[] = {
    {"run", "FILE", "Run the jobs of a fabric file", fabric_run_command},
    {"check", "FILE", "Find credit loops, unreachable pairs and poor links", fabric_check_command},
    {"sweep", "FILE", "Compare its variants, over settings and seeds", fabric_sweep_command},
    {"published", "[NAME]", "Print published results beside ours", fabric_published_command},
    {"serve", "FILE", "Hold a fabric open, for opensm and other tools", fabric_serve_command},
    {"report", "", "Wait for a served fabric's jobs, and print the report", fabric_report_command},
    {"rerun", "", "Run a served fabric's jobs again", fabric_rerun_command},
    {"link", "...", "Take a served fabric's link down, or up", fabric_link_command},
};

static void print_help(void)
{
    puts("Usage: swctl fabric VERB ...\n"
         "\n"
         "Runs many switches and hosts in virtual time. Needs no root, hugepages or daemon.\n");
    for (size_t index = 0; index < COUNT_OF(verbs); index++)
        printf("  %s %-*s %s\n", verbs[index].name, USAGE_WIDTH - (int)strlen(verbs[index].name),
               verbs[index].arguments, verbs[index].summary);
    puts("\n"
         "Each has more in 'swctl fabric VERB --help'.\n"
         "\n"
         "Example:\n"
         "  swctl fabric run conf/fabric/bisection.ini");
}

bool fabric_command(int argc, char **argv, struct error *error)
{
    const char *word = argc < 2 ? "" : argv[1];
    struct guess guess = {.typed = word};

    if (strcmp(word, "--help") == 0 || strcmp(word, "-h") == 0) {
        print_help();
        return true;
    }
    for (size_t index = 0; index < COUNT_OF(verbs); index++) {
        if (strcmp(word, verbs[index].name) == 0)
            return verbs[index].run(argc - 1, argv + 1, error);
        guess_consider(&guess, verbs[index].name);
    }
    if (argc < 2) {
        error_format(error, STATUS_BAD_INPUT, "a verb is missing");
    } else {
        error_format(error, STATUS_BAD_INPUT, "unknown verb '%s'", EXCERPT(word));
        guess_append(&guess, error);
    }
    error_append(error, "; expected ");
    for (size_t index = 0; index < COUNT_OF(verbs); index++)
        error_append(error, "%s%s", list_separator(index, COUNT_OF(verbs)), verbs[index].name);
    error_append(error, "; see 'swctl fabric --help'");
    return false;
}
