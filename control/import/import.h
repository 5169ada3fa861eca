/* Turns other people's files into a configuration, and a report of what became of each part. */
#pragma once

#include "control/config/config.h"
#include "control/import/report.h"

#define IMPORT_MAX_FILES 16
#define IMPORT_MAX_FILE_BYTES (UINT64_C(256) << 20)

/* As text_decode leaves it: lines end with \n, and a zero byte follows. `name` is for messages. */
struct import_input {
    const char *text;
    size_t length;
    const char *name;
};

struct import;

struct import_format {
    const char *name;
    const char *help; /* one line */
    enum purpose purpose;
    unsigned max_inputs;
    /* Uses importer.h. A failure leaves its cause in the import's error. */
    bool (*read)(struct import *import, const struct import_input *inputs, size_t count);
};

/* NULL past the last. */
const struct import_format *import_format_at(size_t index);

struct import_result {
    char *configuration; /* which has passed the checks of `swctl check` */
    size_t length;
    struct import_report report; /* which points to the inputs' names */
};

/* Reads no file. After a failure there is nothing to free. */
bool import_run(const struct import_format *format, const struct import_input *inputs, size_t count,
                struct import_result *result, struct error *error);
void import_result_free(struct import_result *result);
