#include "p4/spec/spec.h"

#include <stdlib.h>

#include "p4/spec/reader.h"

struct p4_allocation {
    struct p4_allocation *next;
    max_align_t items[];
};

void *spec_allocate(struct spec_reader *reader, size_t count, size_t item_bytes)
{
    struct p4_allocation *allocation = calloc(1, sizeof(*allocation) + count * item_bytes);

    if (!allocation) {
        (void)FAIL_NO_MEMORY(reader->error);
        return NULL;
    }
    allocation->next = reader->spec->allocations;
    reader->spec->allocations = allocation;
    return allocation->items;
}

const char *spec_keep_name(struct spec_reader *reader, const char *name)
{
    size_t bytes = strlen(name) + 1;
    char *copy = spec_allocate(reader, bytes, 1);

    return copy ? memcpy(copy, name, bytes) : NULL;
}

const char *spec_declared_name(struct spec_reader *reader, const struct spec_line *line)
{
    if (strlen(line->words[1]) <= P4_MAX_NAME_BYTES)
        return spec_keep_name(reader, line->words[1]);
    (void)REFUSE(reader, line->number, "\"%.40s...\": a name has at most %u characters",
                 line->words[1], P4_MAX_NAME_BYTES);
    return NULL;
}

uint32_t spec_find(const void *items, uint32_t count, size_t item_bytes, const char *name)
{
    for (uint32_t i = 0; i < count; i++) {
        const char *const *item_name = (const void *)((const char *)items + i * item_bytes);

        if (!strcmp(*item_name, name))
            return i;
    }
    return P4_NONE;
}

struct p4_spec *p4_spec_read(const char *file, const char *text, size_t bytes, struct error *error)
{
    struct spec_reader reader = {.spec = calloc(1, sizeof(struct p4_spec)), .error = error};

    if (!reader.spec) {
        (void)FAIL_NO_MEMORY(error);
        return NULL;
    }
    reader.spec->metadata = P4_NONE;
    reader.spec->file = spec_keep_name(&reader, file);

    bool ok = reader.spec->file && spec_split(&reader, text, bytes) &&
              spec_read_statements(&reader) && spec_check_flow(&reader);

    free(reader.lines);
    free(reader.words);
    free(reader.text);
    if (!ok) {
        p4_spec_free(reader.spec);
        return NULL;
    }
    spec_recognise_conventions(reader.spec);
    return reader.spec;
}

void p4_spec_free(struct p4_spec *spec)
{
    if (!spec)
        return;
    while (spec->allocations) {
        struct p4_allocation *allocation = spec->allocations;

        spec->allocations = allocation->next;
        free(allocation);
    }
    free(spec);
}

uint32_t p4_spec_find_action(const struct p4_spec *spec, const char *name)
{
    return SPEC_FIND(spec->actions, spec->action_count, name);
}

uint32_t p4_spec_find_table(const struct p4_spec *spec, const char *name)
{
    return SPEC_FIND(spec->tables, spec->table_count, name);
}

uint32_t p4_spec_find_selector(const struct p4_spec *spec, const char *name)
{
    return SPEC_FIND(spec->selectors, spec->selector_count, name);
}

uint32_t p4_spec_find_register(const struct p4_spec *spec, const char *name)
{
    return SPEC_FIND(spec->registers, spec->register_count, name);
}

uint32_t p4_spec_find_meter(const struct p4_spec *spec, const char *name)
{
    return SPEC_FIND(spec->meters, spec->meter_count, name);
}
