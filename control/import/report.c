#include "control/import/report.h"

#include <stdlib.h>
#include <string.h>

#include "control/config/labels.h"
#include "control/config/text.h"

#define MAX_TEXT_BYTES 1000

void import_make_printable(char *text)
{
    struct error ignored;

    if (strnlen(text, MAX_TEXT_BYTES + 1) > MAX_TEXT_BYTES) {
        size_t kept = MAX_TEXT_BYTES - strlen("...");

        while (kept && ((uint8_t)text[kept] & 0xc0) == 0x80)
            kept--;
        memcpy(text + kept, "...", sizeof("..."));
    }
    if (text_check_printable(text, &ignored))
        return;
    for (; *text; text++)
        if (*text < ' ' || *text > '~')
            *text = '?';
}

static char *copy_printable(const char *text)
{
    char *copy = strndup(text, MAX_TEXT_BYTES + 1);

    if (copy)
        import_make_printable(copy);
    return copy;
}

/* Takes over `detail`. */
static bool find_topic(struct import_report *report, enum import_verdict verdict, char *detail,
                       uint32_t *topic, struct error *error)
{
    uint32_t hash = (uint32_t)hash_bytes(verdict, detail, strlen(detail));

    for (uint32_t cursor = 0;
         (*topic = hash_index_next(&report->topic_index, hash, &cursor)) != NO_ITEM;) {
        if (report->topics[*topic].verdict == verdict &&
            strcmp(report->topics[*topic].detail, detail) == 0) {
            free(detail);
            return true;
        }
    }
    if (!GROW(report->topics, report->topic_count, report->topic_capacity, error)) {
        free(detail);
        return false;
    }
    *topic = report->topic_count++;
    report->topics[*topic] = (struct import_topic){verdict, detail};
    return hash_index_add(&report->topic_index, hash, *topic, error);
}

bool import_report_add(struct import_report *report, enum import_verdict verdict,
                       struct import_place place, const char *item, const char *detail,
                       struct error *error)
{
    if (report->note_count == IMPORT_MAX_NOTES)
        return REFUSE(error, "%s: an import may have at most %d parts", place.file ?: "the input",
                      IMPORT_MAX_NOTES);
    if (!GROW(report->notes, report->note_count, report->note_capacity, error))
        return false;

    struct import_note note = {.place = place};
    char *own_detail = copy_printable(detail);

    if (!own_detail)
        return FAIL_NO_MEMORY(error);
    if (!find_topic(report, verdict, own_detail, &note.topic, error))
        return false;
    note.item = copy_printable(item);
    if (!note.item)
        return FAIL_NO_MEMORY(error);
    report->notes[report->note_count++] = note;
    report->counts[verdict]++;
    return true;
}

void import_report_free(struct import_report *report)
{
    for (uint32_t index = 0; index < report->note_count; index++)
        free(report->notes[index].item);
    for (uint32_t index = 0; index < report->topic_count; index++)
        free(report->topics[index].detail);
    free(report->notes);
    free(report->topics);
    hash_index_free(&report->topic_index);
    *report = (struct import_report){0};
}
