#include "control/daemon/p4_files.h"

#include <stdlib.h>

#include "control/config/program_file.h"
#include "control/config/store.h"
#include "control/protocol/reply.h"
#include "p4/stage/content.h"

static bool is_file(const struct p4_part *part)
{
    return part->kind == P4_PART_SPEC || part->kind == P4_PART_CONSTANTS ||
           part->kind == P4_PART_FILE;
}

bool p4_files_take(struct p4_bundle_writer *files, struct p4_bundle bundle, struct error *error)
{
    struct p4_part part;

    for (size_t offset = 0; p4_bundle_next(bundle, &offset, &part);)
        if (is_file(&part) && !p4_bundle_add(files, &part, error))
            return false;
    return true;
}

static bool next_file(struct p4_bundle bundle, size_t *offset, struct p4_part *part)
{
    while (p4_bundle_next(bundle, offset, part))
        if (is_file(part))
            return true;
    return false;
}

bool p4_files_equal(struct p4_bundle a, struct p4_bundle b)
{
    size_t offset_a = 0, offset_b = 0;
    struct p4_part in_a, in_b;

    while (next_file(a, &offset_a, &in_a))
        if (!next_file(b, &offset_b, &in_b) || in_a.kind != in_b.kind ||
            strcmp(in_a.table, in_b.table) != 0 || strcmp(in_a.path, in_b.path) != 0 ||
            in_a.text_bytes != in_b.text_bytes ||
            memcmp(in_a.text, in_b.text, in_a.text_bytes) != 0)
            return false;
    return !next_file(b, &offset_b, &in_b);
}

/* With a NULL path, whether any file has been. */
static bool is_named_anew(const struct config *original, const struct config *edited,
                          enum section_kind kind, const char *key, const char *path)
{
    const struct section_list *list = &edited->lists[kind];

    for (uint32_t index = 0; index < list->count; index++) {
        const struct entry *entry = section_get(list->items[index], key);

        if (entry && entry->origin.block > original->block_count &&
            (!path || strcmp(entry->text, path) == 0))
            return true;
    }
    return false;
}

bool p4_files_keep(struct p4_bundle_writer *files, struct p4_bundle bundle,
                   const struct config *original, const struct config *edited, struct error *error)
{
    bool has_new_program = is_named_anew(original, edited, SECTION_P4, "program", NULL);
    struct p4_part part;

    for (size_t offset = 0; p4_bundle_next(bundle, &offset, &part);) {
        bool is_kept =
            part.kind == P4_PART_FILE
                ? !is_named_anew(original, edited, SECTION_P4_TABLE, "entries", part.path)
                : is_file(&part) && !has_new_program;

        if (is_kept && !p4_bundle_add(files, &part, error))
            return false;
    }
    return true;
}

static bool is_on_disk(const struct p4_part *part)
{
    struct error ignored;
    size_t bytes;
    char *text = program_file_read(part->path, &bytes, &ignored);
    bool is_same = text && bytes == part->text_bytes && memcmp(text, part->text, bytes) == 0;

    free(text);
    return is_same;
}

void p4_files_warn_of_changes(struct p4_bundle bundle, const struct warning_sink *warnings)
{
    struct p4_part part;

    /* Only the compiler could tell whether a source still gives the same spec. */
    for (size_t offset = 0; p4_bundle_next(bundle, &offset, &part);)
        if ((part.kind == P4_PART_FILE ||
             (part.kind == P4_PART_SPEC && !p4_path_is_source(part.path))) &&
            !is_on_disk(&part))
            warn_to(warnings,
                    "%s has changed or gone; the switch runs it as it was when it was read",
                    part.path);
}
