/* What the command lines of sluice-sim's commands have in common. */
#pragma once

#include <stdint.h>

#include "pipeline/base/error.h"

/* Adds a word to text from malloc, or NULL, so that it is all one whether it was quoted or not. */
bool words_append(char **text, const char *word, struct error *error);

typedef bool quantity_parser(const char *text, uint64_t *value, struct error *error);

/* The value of an option, which must be from `least` to `most`; `allowed` says so in words. */
struct option_range {
    const char *name;
    quantity_parser *parse;
    uint64_t least;
    uint64_t most;
    const char *allowed;
};

bool option_read(const struct option_range *range, const char *text, uint64_t *value,
                 struct error *error);

/* For getopt's answer to an option that is unknown, or that lacks its value. */
bool option_refuse(int answer, const char *word, struct error *error);
