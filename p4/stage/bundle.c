#include "p4/stage/bundle.h"

#include <stdlib.h>
#include <string.h>

/* The table, the path and the text follow it, each with a NUL that its length leaves out. */
struct part_header {
    uint32_t kind;
    uint32_t line;
    uint32_t table_bytes;
    uint32_t path_bytes;
    uint32_t text_bytes;
};

static size_t encoded_bytes(size_t table_bytes, size_t path_bytes, size_t text_bytes)
{
    return sizeof(struct part_header) + table_bytes + 1 + path_bytes + 1 + text_bytes + 1;
}

static bool make_room(struct p4_bundle_writer *writer, size_t bytes)
{
    if (writer->length + bytes <= writer->capacity)
        return true;

    size_t capacity = 2 * writer->length + bytes;
    uint8_t *grown = realloc(writer->bytes, capacity);

    if (!grown)
        return false;
    writer->bytes = grown;
    writer->capacity = capacity;
    return true;
}

static uint8_t *put_string(uint8_t *next, const char *string, size_t bytes)
{
    if (bytes)
        memcpy(next, string, bytes);
    next[bytes] = '\0';
    return next + bytes + 1;
}

bool p4_bundle_add(struct p4_bundle_writer *writer, const struct p4_part *part, struct error *error)
{
    size_t table_bytes = strlen(part->table), path_bytes = strlen(part->path);
    size_t bytes = encoded_bytes(table_bytes, path_bytes, part->text_bytes);

    if (part->text_bytes > MAX_P4_BUNDLE_BYTES || writer->length + bytes > MAX_P4_BUNDLE_BYTES)
        return FAIL(error, STATUS_BAD_INPUT, "%s%sthe program and its entries pass %zu MiB",
                    part->path, path_bytes ? ": " : "", MAX_P4_BUNDLE_BYTES >> 20);
    if (!make_room(writer, bytes))
        return FAIL_NO_MEMORY(error);

    struct part_header header = {part->kind, part->line, (uint32_t)table_bytes,
                                 (uint32_t)path_bytes, (uint32_t)part->text_bytes};
    uint8_t *next = mempcpy(writer->bytes + writer->length, &header, sizeof(header));

    next = put_string(next, part->table, table_bytes);
    next = put_string(next, part->path, path_bytes);
    put_string(next, part->text, part->text_bytes);
    writer->length += bytes;
    return true;
}

void p4_bundle_clear(struct p4_bundle_writer *writer)
{
    free(writer->bytes);
    *writer = (struct p4_bundle_writer){0};
}

bool p4_bundle_next(struct p4_bundle bundle, size_t *offset, struct p4_part *part)
{
    struct part_header header;
    size_t left = bundle.length - *offset;

    if (left < sizeof(header))
        return false;
    memcpy(&header, bundle.bytes + *offset, sizeof(header));

    size_t bytes = encoded_bytes(header.table_bytes, header.path_bytes, header.text_bytes);

    if (bytes > left || header.kind >= P4_PART_KIND_COUNT)
        return false;

    const char *table = (const char *)bundle.bytes + *offset + sizeof(header);
    const char *path = table + header.table_bytes + 1;
    const char *text = path + header.path_bytes + 1;

    if (table[header.table_bytes] || path[header.path_bytes] || text[header.text_bytes])
        return false;
    *part = (struct p4_part){header.kind, table, path, header.line, text, header.text_bytes};
    *offset += bytes;
    return true;
}

bool p4_bundle_check(struct p4_bundle bundle, struct error *error)
{
    struct p4_part part;

    for (size_t offset = 0; offset < bundle.length;) {
        size_t start = offset;

        if (!p4_bundle_next(bundle, &offset, &part) || (part.kind == P4_PART_SPEC) != (start == 0))
            return FAIL(error, STATUS_BAD_INPUT, "the P4 program is damaged at byte %zu of %zu",
                        start, bundle.length);
    }
    return true;
}

bool p4_bundle_find(struct p4_bundle bundle, enum p4_part_kind kind, const char *path,
                    struct p4_part *part)
{
    for (size_t offset = 0; p4_bundle_next(bundle, &offset, part);)
        if (part->kind == kind && strcmp(part->path, path) == 0)
            return true;
    return false;
}

struct p4_part p4_bundle_spec(struct p4_bundle bundle)
{
    struct p4_part part = {.table = "", .path = "", .text = ""};

    (void)p4_bundle_next(bundle, &(size_t){0}, &part); /* leaves it as it is if it fails */
    return part;
}
