/* What became of each part of an imported file. */
#pragma once

#include <stdint.h>
#include <stdio.h>

#include "control/config/hash_index.h"

#define IMPORT_MAX_NOTES 8000000

enum import_verdict {
    IMPORT_APPLIED,
    IMPORT_IGNORED,     /* it would change nothing that happens to a packet */
    IMPORT_UNSUPPORTED, /* it would, and Sluice does otherwise */
    IMPORT_WARNING,     /* about the result, and not a part of the input */
    IMPORT_VERDICT_COUNT,
};

/* `file` is NULL for no place, and `line` 0 for the whole file. */
struct import_place {
    const char *file;
    uint32_t line;
};

struct import_note {
    struct import_place place;
    uint32_t topic;
    char *item;
};

/* What one or more notes say. */
struct import_topic {
    enum import_verdict verdict;
    char *detail;
};

/* All zeros is an empty report. Its texts are printable. */
struct import_report {
    struct import_note *notes;
    uint32_t note_count;
    uint32_t note_capacity;
    struct import_topic *topics;
    uint32_t topic_count;
    uint32_t topic_capacity;
    struct hash_index topic_index;
    uint32_t counts[IMPORT_VERDICT_COUNT];
};

bool import_report_add(struct import_report *report, enum import_verdict verdict,
                       struct import_place place, const char *item, const char *detail,
                       struct error *error);
void import_report_free(struct import_report *report);

/* Notes that say the same are printed together, and without `all` only the first few of them. */
bool import_report_print(const struct import_report *report, bool all, FILE *out,
                         struct error *error);
bool import_report_print_json(const struct import_report *report, const char *format,
                              const char *configuration, FILE *out, struct error *error);

/* Cuts a text to what a line of a message can hold, and puts '?' for what cannot be shown. */
void import_make_printable(char *text);
