#include "control/import/import.h"

#include <stdlib.h>
#include <string.h>

#include "control/config/text.h"
#include "control/fabric/spec.h"
#include "control/import/formats.h"
#include "control/import/importer.h"

/* What the checks call the configuration, until their messages get the input's places. */
#define OUTPUT_NAME "the result"

static const struct import_format *const formats[] = {
    &import_sonic, &import_nvue, &import_hpcc, &import_htsim, &import_dot,
};

const struct import_format *import_format_at(size_t index)
{
    return index < COUNT_OF(formats) ? formats[index] : NULL;
}

/* Steps past the place that starts a message of the checks, and returns what that came from. */
static struct import_place take_place(const struct import *import, const char **message)
{
    unsigned long line = 0;

    if (strncmp(*message, OUTPUT_NAME ":", strlen(OUTPUT_NAME ":")) != 0)
        return (struct import_place){0};
    *message += strlen(OUTPUT_NAME ":");
    if (is_digit(**message)) {
        line = strtoul(*message, NULL, 10);
        *message += strspn(*message, DIGITS ":");
    }
    *message += strspn(*message, BLANKS);
    return line && line <= import->line_count ? import->places[line - 1] : (struct import_place){0};
}

struct checking {
    struct import *import;
    bool lost_warning;
};

static void note_warning(void *context, const char *message)
{
    struct checking *checking = context;
    struct import_place place = take_place(checking->import, &message);

    checking->lost_warning |=
        !import_note(checking->import, IMPORT_WARNING, place, "", "%s", message);
}

static bool compile(const struct config *config, const struct warning_sink *warnings,
                    struct error *error)
{
    if (config_purpose(config) == FOR_FABRIC) {
        struct fabric_spec *spec = fabric_spec_compile(config, warnings, error);
        bool ok = spec;

        fabric_spec_free(spec);
        return ok;
    }

    struct switch_params *params = config_compile(config, NULL, warnings, error);
    bool ok = params;

    switch_params_free(params);
    return ok;
}

static bool check_result(struct import *import, enum purpose purpose,
                         const struct import_result *result, const char *first_input)
{
    struct checking checking = {.import = import};
    struct error fault;
    struct config *config =
        config_parse_for(purpose, result->configuration, result->length, OUTPUT_NAME, ".", &fault);
    bool ok = config && compile(config, &(struct warning_sink){note_warning, &checking}, &fault);

    config_free(config);
    if (ok)
        return !checking.lost_warning;

    const char *message = fault.message;
    struct import_place place = take_place(import, &message);

    error_format(import->error, fault.status, "%s", message);
    return import_locate(import, place.file ? place : (struct import_place){first_input, 0});
}

static bool check_inputs(const struct import_format *format, const struct import_input *inputs,
                         size_t count, struct error *error)
{
    if (!count || count > format->max_inputs)
        return REFUSE(error, "%s takes %s%u file%s, not %zu", format->name,
                      format->max_inputs > 1 ? "from 1 to " : "", format->max_inputs,
                      format->max_inputs > 1 ? "s" : "", count);
    for (size_t index = 0; index < count; index++)
        if (!text_check_size(inputs[index].name, inputs[index].length, IMPORT_MAX_FILE_BYTES,
                             error))
            return false;
    return true;
}

bool import_run(const struct import_format *format, const struct import_input *inputs, size_t count,
                struct import_result *result, struct error *error)
{
    struct import import = {.error = error, .report = &result->report};

    *result = (struct import_result){0};
    if (!check_inputs(format, inputs, count, error))
        return false;
    import.out = open_memstream(&result->configuration, &result->length);
    if (!import.out)
        return FAIL_NO_MEMORY(error);

    bool ok = import_comment(&import, "Made by swctl import %s.", format->name) &&
              format->read(&import, inputs, count);

    if (fclose(import.out) != 0 || !result->configuration)
        ok = ok && FAIL_NO_MEMORY(error);
    ok = ok && check_result(&import, format->purpose, result, inputs[0].name);
    free(import.places);
    if (!ok)
        import_result_free(result);
    return ok;
}

void import_result_free(struct import_result *result)
{
    free(result->configuration);
    import_report_free(&result->report);
    *result = (struct import_result){0};
}
