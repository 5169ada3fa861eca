/* The files of the importer that IMPORT_FORMAT names. */
#include "control/import/import.h"

#include <stdlib.h>

#include "control/config/text.h"
#include "control/import/formats.h"
#include "test/fuzz/fuzz.h"

#ifndef IMPORT_FORMAT /* for a linter */
#define IMPORT_FORMAT import_sonic
#endif

void target_start(void)
{
}

void target_sow(void)
{
}

bool target_run(struct bytes input)
{
    struct import_input inputs[IMPORT_MAX_FILES];
    struct text texts[IMPORT_MAX_FILES];
    struct import_result result;
    struct error error = {0};
    struct bytes part;
    size_t count = 0;

    for (; count < IMPORT_FORMAT.max_inputs && take_part(&input, &part) &&
           text_decode((const char *)part.data, part.length, "input", &texts[count], &error);
         count++)
        inputs[count] = (struct import_input){texts[count].bytes, texts[count].length, "input"};

    bool is_imported =
        import_run(&IMPORT_FORMAT, inputs, count, &result, &error) || refused(&error);

    if (is_imported) {
        require_done(import_report_print(&result.report, false, nowhere(), &error) &&
                         import_report_print_json(&result.report, IMPORT_FORMAT.name,
                                                  result.configuration, nowhere(), &error),
                     &error);
        import_result_free(&result);
    }
    while (count)
        free(texts[--count].bytes);
    return is_imported;
}
