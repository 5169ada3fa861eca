/* What an importer writes its configuration and its report with. */
#pragma once

#include "control/import/import.h"

struct import {
    struct error *error;
    struct import_report *report;
    FILE *out;
    struct import_place *places; /* what each line of `out` came from */
    uint32_t line_count;
    uint32_t line_capacity;
};

#define PRINTF_AT(position) __attribute__((format(printf, position, (position) + 1)))

/* Each function returns false once it has set the error. */

/* Fails the import as bad input, with the place before the message. */
PRINTF_AT(3)
bool import_refuse(struct import *import, struct import_place place, const char *format, ...);
/* Puts the place before an error that is already set. */
bool import_locate(struct import *import, struct import_place place);

/*
 * `item` is the input's own words, and may hold anything. The rest says what it became, or why it
 * did not. The printed report folds notes that say the same, so leave particulars to `item`.
 */
PRINTF_AT(5)
bool import_note(struct import *import, enum import_verdict verdict, struct import_place place,
                 const char *item, const char *format, ...);

/*
 * A header's words, without the brackets; a key; a comment. No text can end its line, or start a
 * comment or a section. If the checks refuse a line or warn of it, they name `place`.
 */
PRINTF_AT(3)
bool import_section(struct import *import, struct import_place place, const char *format, ...);
PRINTF_AT(4)
bool import_key(struct import *import, struct import_place place, const char *key,
                const char *format, ...);
PRINTF_AT(2) bool import_comment(struct import *import, const char *format, ...);
