/* Splits a script or a pasted session into commands, and those into words as a shell would. */
#pragma once

#include "control/import/switch/sketch.h"

#define NVUE_MAX_WORDS 64
#define NVUE_MAX_COMMAND_BYTES 65536

struct script_command {
    struct import_place place;
    const char *words[NVUE_MAX_WORDS]; /* which last until the next command is read */
    size_t word_count;
    const char *host;  /* of its prompt; empty if that names none, NULL without one */
    bool is_commented; /* an nv command behind a #, which may be root's prompt */
    bool needs_shell;  /* it has a variable, or the like */
};

/* Start with `sketch`, `at` and `place` set, and the rest zero. */
struct script {
    struct sketch *sketch;
    const char *at;
    struct import_place place;
    bool is_within_line;
    bool has_prompt;
    char host[NAME_BYTES];
    char bytes[NVUE_MAX_COMMAND_BYTES + NVUE_MAX_WORDS];
};

/* The text without a terminal's colours and titles, which a logged session has in its prompts. */
const char *script_strip_escapes(struct sketch *sketch, const char *text);

/* A line that is no nv command comes as one word. False at the end, or after a failure. */
bool script_next(struct script *script, struct script_command *command);
