/* What the steps of fabric_spec_compile share. It lasts for one call. */
#pragma once

#include "control/config/compiler.h"
#include "control/config/schema_fabric.h"
#include "control/config/text.h"

struct fabric_compiler {
    struct compiler base; /* for drafts, places, warnings and the error */
    struct fabric_spec *spec;
    struct fabric_draft fabric;
    struct host_draft host;
};

/* The steps, in order. Each returns false with the error written. */
bool compile_shape(struct fabric_compiler *compiler);
bool compile_hosts(struct fabric_compiler *compiler);
bool compile_switches(struct fabric_compiler *compiler);
bool compile_fabric_managers(struct fabric_compiler *compiler);
bool compile_jobs(struct fabric_compiler *compiler);
bool compile_flows(struct fabric_compiler *compiler);
bool compile_events(struct fabric_compiler *compiler);

/* Of a section that has no name. */
static inline struct place place_in(const struct fabric_compiler *compiler, enum section_kind kind,
                                    const char *key)
{
    return place_of_key(store_find(compiler->base.config, kind, ""), key);
}

/* A copy that the caller frees, or NULL with the error written. */
char *compiler_keep_text(struct compiler *compiler, const char *text);

/* Applies the defaults, and then the section if there is one. */
bool draft_fill(struct compiler *compiler, enum section_kind kind, const struct section *section,
                void *draft, size_t size);

#define ONLY(value) (1U << (value))

/* A key that has a meaning only with some values of its section's selector, such as `pattern`. */
struct key_use {
    const char *key;
    uint32_t used_with; /* a bit for each value */
    uint32_t needed_with;
};

/* `uses` ends with an empty row, and `value` is an index into the selector's choices. */
struct selection {
    const char *selector;
    unsigned value;
    const struct key_use *uses;
};

/*
 * Refuses a key that is needed and absent, or given and of no use. One that was given before the
 * selector was last set is let pass, since a setting cannot take it out.
 */
bool selection_check_keys(struct compiler *compiler, const struct section *section,
                          const struct selection *selection);
bool selection_uses(const struct selection *selection, const char *key);

/* Leaves `host` as it is, unless the place has a site's name for one. */
bool read_named_host(struct fabric_compiler *compiler, struct place place, uint32_t *host);

/* Adds the points in a file to the job. Errors have the file's own place. */
bool job_read_sizes_file(struct job_spec *job, const char *path, struct error *error);
