/*
 * INI syntax: encodings, lines, comments and quotes. It knows no section or key.
 *
 * inih is not used. It cuts lines at 200 bytes and headers at 50, joins indented lines, and hides
 * empty sections; a reader that worked round all that would leave it only the '=' to find.
 */
#pragma once

#include <stddef.h>
#include <stdint.h>

#include "pipeline/base/error.h"

#define INI_MAX_FILE_BYTES (UINT64_C(1) << 30)
#define INI_MAX_LINE_BYTES 65536

/* Texts are trimmed, printable UTF-8, and may be changed. A failure gets its place from the caller.
 */
struct ini_handler {
    bool (*header)(void *context, char *words, uint32_t line, struct error *error);
    bool (*key)(void *context, const char *key, const char *value, uint32_t line,
                struct error *error);
    void *context;

    /* For a file that is not INI but has its comments. If set, it gets every line instead. */
    bool (*line)(void *context, char *text, uint32_t line, struct error *error);
    bool is_verbatim; /* `line` gets comments too, and '?' for each byte that cannot be shown */
};

/* Returns the file's bytes, which the caller frees. */
char *ini_read_file(const char *path, size_t *length, struct error *error);

/* Takes UTF-8 or UTF-16. Errors start with "NAME:LINE: ". */
bool ini_scan(const char *text, size_t length, const char *name, const struct ini_handler *handler,
              struct error *error);

/* The quote that a value needs in order to be read back whole: "", "\"" or "'"; NULL if none can.
 */
const char *ini_quote_for(const char *value);
