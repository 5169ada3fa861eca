/* The command line of `swctl replay`. */
#pragma once

#include <stdio.h>

#include "tools/sim/gate/gate.h"
#include "tools/sim/replay/input_options.h"

/* Its strings are those of argv. */
struct replay_arguments {
    const char *config_path;
    const char *out_path;
    const char *report_path; /* or NULL */
    const char **inputs;     /* each is PORTS=FILE, with neither part empty */
    size_t input_count;
    const char **settings;
    size_t setting_count;
    struct input_word *input_words;
    size_t input_word_count;
    const char **faults;
    size_t fault_count;
    struct gate *gate; /* the caller's, which is given its own options */
    bool aligns;
    bool obeys_flow_control;
    bool wants_json;
    bool wants_help; /* and then the rest may be missing */
};

/* argv[0] is the command's name. Free the arguments also after a failure. */
bool replay_arguments_parse(struct replay_arguments *arguments, struct gate *gate, int argc,
                            char **argv, struct error *error);
void replay_arguments_free(struct replay_arguments *arguments);

void replay_arguments_print_help(FILE *out);
