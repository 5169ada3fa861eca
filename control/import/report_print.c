/* An import's report, as text and as JSON. */
#include <errno.h>
#include <stdlib.h>
#include <string.h>

#include "control/import/report.h"
#include "control/view/build.h"
#include "control/view/print.h"

#define NOTES_SHOWN 3

static const struct {
    const char *word;
    const char *list;
} verdicts[IMPORT_VERDICT_COUNT] = {
    [IMPORT_APPLIED] = {"applied", "applied"},
    [IMPORT_IGNORED] = {"ignored", "ignored"},
    [IMPORT_UNSUPPORTED] = {"unsupported", "unsupported"},
    [IMPORT_WARNING] = {"warning", "warnings"},
};

static void print_note(const struct import_note *note, FILE *out)
{
    fprintf(out, "  %s", note->place.file ?: "");
    if (note->place.line)
        fprintf(out, ":%u", note->place.line);
    fprintf(out, "%s%s\n", note->place.file && note->item[0] ? ": " : "", note->item);
}

/* `next` chains the notes of each topic. */
static void print_topic(const struct import_report *report, uint32_t first, const uint32_t *next,
                        bool all, FILE *out)
{
    const struct import_topic *topic = &report->topics[report->notes[first].topic];
    uint32_t count = 0;

    for (uint32_t note = first; note != NO_ITEM; note = next[note])
        count++;

    uint32_t shown = all || count <= NOTES_SHOWN + 1 ? count : NOTES_SHOWN;

    fprintf(out, "%s: %s\n", verdicts[topic->verdict].word, topic->detail);
    for (uint32_t note = first, index = 0; index < shown; note = next[note], index++)
        if (report->notes[note].place.file || report->notes[note].item[0])
            print_note(&report->notes[note], out);
    if (shown < count)
        fprintf(out, "  and %u more, which --all lists\n", count - shown);
}

bool import_report_print(const struct import_report *report, bool all, FILE *out,
                         struct error *error)
{
    const uint32_t *counts = report->counts;
    uint32_t *next = calloc((size_t)report->note_count + report->topic_count + 1, sizeof(*next));

    if (!next)
        return FAIL_NO_MEMORY(error);

    uint32_t *first = next + report->note_count;

    memset(first, 0xff, report->topic_count * sizeof(*first));
    for (uint32_t note = report->note_count; note--;) {
        next[note] = first[report->notes[note].topic];
        first[report->notes[note].topic] = note;
    }
    for (enum import_verdict verdict = 0; verdict < IMPORT_VERDICT_COUNT; verdict++)
        for (uint32_t topic = 0; topic < report->topic_count; topic++)
            if (report->topics[topic].verdict == verdict)
                print_topic(report, first[topic], next, all, out);
    free(next);
    fprintf(out, "%u applied, %u ignored, %u unsupported", counts[IMPORT_APPLIED],
            counts[IMPORT_IGNORED], counts[IMPORT_UNSUPPORTED]);
    if (counts[IMPORT_WARNING])
        fprintf(out, "; %u warning%s", counts[IMPORT_WARNING],
                counts[IMPORT_WARNING] == 1 ? "" : "s");
    fputs(".\n", out);
    return (fflush(out) == 0 && !ferror(out)) ||
           FAIL(error, STATUS_SYSTEM, "cannot write the report: %s", strerror(errno));
}

struct json_report {
    const struct import_report *report;
    const json_t *root;
};

static json_t *next_note(void *context, const json_t *list, size_t *cursor)
{
    const struct json_report *json = context;

    while (*cursor < json->report->note_count) {
        const struct import_note *note = &json->report->notes[(*cursor)++];
        const struct import_topic *topic = &json->report->topics[note->topic];

        if (json_object_get(json->root, verdicts[topic->verdict].list) == list)
            return BUILD_OBJECT(
                TEXT("file", note->place.file),
                VALUE("line", note->place.line ? json_integer(note->place.line) : json_null()),
                TEXT("item", note->item), TEXT("detail", topic->detail));
    }
    return json_null();
}

bool import_report_print_json(const struct import_report *report, const char *format,
                              const char *configuration, FILE *out, struct error *error)
{
    json_t *root =
        BUILD_OBJECT(NUMBER("version", 1), TEXT("format", format), TEXT("config", configuration));

    for (enum import_verdict verdict = 0; verdict < IMPORT_VERDICT_COUNT; verdict++)
        root = build_set(root, verdicts[verdict].list, json_array());
    if (!root)
        return FAIL_NO_MEMORY(error);

    struct json_report json = {report, root};
    bool printed =
        view_print_filled_json(root, &(struct list_filler){&json, next_note}, out, error);

    json_decref(root);
    return printed;
}
