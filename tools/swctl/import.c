/* swctl import. */
#include "control/import/import.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>
#include <unistd.h>

#include "control/config/text.h"
#include "tools/sim/files.h"
#include "tools/swctl/command.h"
#include "tools/swctl/replace_file.h"

void print_import_formats(FILE *out)
{
    fputs("\nFORMAT:\n", out);
    for (size_t index = 0; import_format_at(index); index++)
        fprintf(out, "  %-6s %s\n", import_format_at(index)->name, import_format_at(index)->help);
}

static const struct import_format *find_format(const char *word, struct error *error)
{
    const char *names[MAX_CHOICES];
    size_t count = 0;

    for (; import_format_at(count); count++) {
        names[count] = import_format_at(count)->name;
        if (strcasecmp(word, names[count]) == 0)
            return import_format_at(count);
    }
    fail_unknown("format", word, names, count, error);
    return NULL;
}

static bool check_paths(const char *out, char *const *paths, size_t count, struct error *error)
{
    struct stat output;
    bool exists = out && stat(out, &output) == 0;
    bool reads_standard_input = false;

    if (exists && !S_ISREG(output.st_mode))
        return REFUSE(error, "--out '%s': is not a plain file", out);
    for (size_t index = 0; index < count; index++) {
        bool is_standard = strcmp(paths[index], "-") == 0;
        struct stat input;

        if (is_standard && reads_standard_input)
            return REFUSE(error, "standard input can be read only once");
        reads_standard_input |= is_standard;
        if (exists &&
            (is_standard ? fstat(STDIN_FILENO, &input) : stat(paths[index], &input)) == 0 &&
            file_is_same(&input, &output))
            return REFUSE(error, "--out '%s' would replace the input %s", out,
                          text_file_name(paths[index]));
    }
    return true;
}

static bool import_files(const struct import_format *format, char *const *paths, size_t count,
                         struct import_result *result, struct error *error)
{
    struct text texts[IMPORT_MAX_FILES];
    struct import_input inputs[IMPORT_MAX_FILES];
    size_t loaded = 0;

    for (; loaded < count && text_load(paths[loaded], IMPORT_MAX_FILE_BYTES, &texts[loaded], error);
         loaded++)
        inputs[loaded] = (struct import_input){texts[loaded].bytes, texts[loaded].length,
                                               text_file_name(paths[loaded])};

    bool ok = loaded == count && import_run(format, inputs, count, result, error);

    while (loaded)
        free(texts[--loaded].bytes);
    return ok;
}

static bool write_result(const struct invocation *invocation, const struct import_format *format,
                         const char *out, const struct import_result *result, struct error *error)
{
    if (out && !(file_make_parents(out, error) &&
                 replace_file(out, result->configuration, result->length, error)))
        return false;
    if (invocation->options[OPTION_JSON])
        return import_report_print_json(&result->report, format->name, result->configuration,
                                        stdout, error);
    if (!out && (fputs(result->configuration, stdout) == EOF || fflush(stdout) != 0))
        return FAIL(error, STATUS_SYSTEM, "cannot write the output: %s", strerror(errno));
    /* Unbuffered, a long report would take several writes for each line. */
    (void)setvbuf(stderr, NULL, _IOFBF, BUFSIZ);
    return import_report_print(&result->report, invocation->options[OPTION_ALL], stderr, error);
}

bool run_import(const struct invocation *invocation, struct error *error)
{
    const struct import_format *format = find_format(invocation->words[0], error);
    const char *out = invocation->options[OPTION_OUT];
    char *const *paths = invocation->words + 1;
    size_t count = invocation->word_count - 1;
    struct import_result result;

    if (out && strcmp(out, "-") == 0)
        out = NULL;
    if (!format || !check_paths(out, paths, count, error) ||
        !import_files(format, paths, count, &result, error))
        return false;

    uint32_t unsupported = result.report.counts[IMPORT_UNSUPPORTED];
    bool ok = write_result(invocation, format, out, &result, error);

    import_result_free(&result);
    if (ok && unsupported && invocation->options[OPTION_STRICT])
        return FAIL(error, STATUS_EXPECTATION_FAILED, "--strict: %u part%s unsupported",
                    unsupported, unsupported == 1 ? " is" : "s are");
    return ok;
}
