/* The elements and attributes that Jenkins, GitLab and GitHub's actions have in common. */
#include <stdlib.h>
#include <string.h>

#include <jansson.h>

#include "tools/sim/files.h"
#include "tools/sim/gate/verdict.h"
#include "tools/sim/whole_file.h"

#define REPLACEMENT "\xef\xbf\xbd"
#define MAX_CHARACTER_BYTES 4
#define PROLOG_BYTES 1024

/* Of the character past ASCII that starts here, or 0 if it is not UTF-8 or XML forbids it. */
static size_t character_bytes(const char *text, size_t available)
{
    if (strncmp(text, "\xef\xbf\xbe", 3) == 0 || strncmp(text, "\xef\xbf\xbf", 3) == 0)
        return 0;
    for (size_t bytes = 2; bytes <= MAX_CHARACTER_BYTES && bytes <= available; bytes++) {
        json_t *valid = json_stringn(text, bytes);

        json_decref(valid);
        if (valid)
            return bytes;
    }
    return 0;
}

static void put_text(const char *text, size_t length, FILE *out)
{
    for (size_t at = 0, bytes; at < length; at += bytes ? bytes : 1) {
        unsigned char byte = (unsigned char)text[at];

        bytes = byte < 0x80 ? byte >= ' ' || byte == '\n' : character_bytes(text + at, length - at);
        if (byte == '<' || byte == '>')
            fputs(byte == '<' ? "&lt;" : "&gt;", out);
        else if (byte == '&' || byte == '"')
            fputs(byte == '&' ? "&amp;" : "&quot;", out);
        else if (byte == '\t' || byte == '\r')
            fprintf(out, "&#%u;", byte);
        else if (bytes)
            fprintf(out, "%.*s", (int)bytes, text + at);
        else
            fputs(REPLACEMENT, out);
    }
}

/* Up to the end of the value's first line. */
static void put_attribute(const char *name, const char *value, FILE *out)
{
    fprintf(out, " %s=\"", name);
    put_text(value, strcspn(value, "\n"), out);
    fputc('"', out);
}

static void put_case(const struct verdict *verdict, const char *suite, FILE *out)
{
    static const char *const elements[] = {
        [OUTCOME_FAILED] = "failure", [OUTCOME_ERROR] = "error", [OUTCOME_SKIPPED] = "skipped"};
    const char *detail = verdict->detail ? verdict->detail : "";

    fputs("    <testcase classname=\"", out);
    put_text(suite, strcspn(suite, "\n"), out);
    fprintf(out, ".%s\"", verdict->kind);
    put_attribute("name", verdict->name, out);
    if (verdict->file) {
        put_attribute("file", verdict->file, out);
        fprintf(out, " line=\"%u\"", verdict->line);
    }
    fputs(" time=\"0\"", out);
    if (verdict->outcome == OUTCOME_PASSED) {
        fputs("/>\n", out);
        return;
    }
    fprintf(out, ">\n      <%s", elements[verdict->outcome]);
    put_attribute("message", detail, out);
    fputc('>', out);
    if (verdict->expression) {
        put_text(verdict->expression, strlen(verdict->expression), out);
        fputc('\n', out);
    }
    put_text(detail, strlen(detail), out);
    fprintf(out, "</%s>\n    </testcase>\n", elements[verdict->outcome]);
}

static void put_totals(const struct verdict *verdicts, size_t count, FILE *out)
{
    fprintf(out, " tests=\"%zu\" failures=\"%zu\" errors=\"%zu\" time=\"0\"", count,
            verdicts_count(verdicts, count, OUTCOME_FAILED),
            verdicts_count(verdicts, count, OUTCOME_ERROR));
}

/* A slip such as `--junit in.pcap` must lose nothing. */
bool junit_check_replaceable(const char *path, struct error *error)
{
    struct stat status;

    if (stat(path, &status) != 0 || !S_ISREG(status.st_mode) || !status.st_size ||
        file_is_stream(path))
        return true;

    FILE *file = fopen(path, "re");
    char start[PROLOG_BYTES] = "";

    if (!file)
        return file_failed(error, "read", path);

    bool is_junit =
        fread(start, 1, sizeof(start) - 1, file) && start[0] == '<' && strstr(start, "<testsuite");

    (void)fclose(file);
    return is_junit || FAIL(error, STATUS_BAD_INPUT,
                            "--junit would replace %s, which is not a JUnit report", path);
}

bool verdicts_write_junit(const struct verdict *verdicts, size_t count, const char *suite,
                          const char *path, struct error *error)
{
    struct whole_file draft;

    if (!junit_check_replaceable(path, error) || !whole_file_open(&draft, path, error))
        return false;

    FILE *out = draft.file;

    fputs("<?xml version=\"1.0\" encoding=\"UTF-8\"?>\n<testsuites", out);
    put_totals(verdicts, count, out);
    fputs(">\n  <testsuite", out);
    put_attribute("name", suite, out);
    put_totals(verdicts, count, out);
    fprintf(out, " skipped=\"%zu\">\n", verdicts_count(verdicts, count, OUTCOME_SKIPPED));
    for (size_t index = 0; index < count; index++)
        put_case(&verdicts[index], suite, out);
    fputs("  </testsuite>\n</testsuites>\n", out);
    return whole_file_close(&draft, true, error);
}
