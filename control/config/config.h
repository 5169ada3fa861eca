/*
 * A configuration as its author gave it: sections and keys, each with the place it came from.
 * Presets and defaults are applied only when it is compiled. One thread owns each.
 */
#pragma once

#include <stdio.h>

#include "control/config/live_params.h"
#include "p4/stage/bundle.h"
#include "pipeline/params.h"

/* The number of the rule that stands for an access list's `default`, after all the others. */
#define ACL_DEFAULT_RULE UINT32_MAX

struct config;

/* These refuse unknown sections and keys, and bad values. Whether the whole works is for compile.
 */
struct config *config_load(const char *path, struct error *error);
/* `name` is for messages; relative paths in the text start from `directory`. */
struct config *config_parse(const char *text, size_t length, const char *name,
                            const char *directory, struct error *error);

/* What a file describes, which decides the sections and keys that it may have. */
enum purpose {
    FOR_SWITCH,
    FOR_FABRIC,
    FOR_EITHER, /* a fabric if it has a section that only a fabric's file has */
};

struct config *config_load_for(enum purpose purpose, const char *path, struct error *error);
struct config *config_parse_for(enum purpose purpose, const char *text, size_t length,
                                const char *name, const char *directory, struct error *error);
/* Never FOR_EITHER. */
enum purpose config_purpose(const struct config *config);

struct config *config_copy(const struct config *config, struct error *error);
void config_free(struct config *config);

/*
 * A setting is a section's words and then key=value pairs: "queue 3 ecn_min=100KB". A value runs to
 * the next word that holds '='. After a failure the configuration may only be freed, so change a
 * copy of one that must survive.
 */
bool config_set(struct config *config, const char *setting, const char *directory,
                struct error *error);
/* A section's words and then the keys to remove; with none, the whole section. Fails likewise. */
bool config_unset(struct config *config, const char *words, struct error *error);

/* As the key `mode` spells it. */
const char *mode_name(enum mode mode);

/* Whether `mac` is given, and not derived. */
bool config_gives_mac(const struct config *config);

/* Writes INI that loads to the same switch from any directory. */
bool config_write(const struct config *config, FILE *out, struct error *error);

/* Where to say what is allowed but unlikely to be meant. Each message starts with its place. */
struct warning_sink {
    void (*warn)(void *context, const char *message);
    void *context;
};

/*
 * Applies presets and checks the whole, so that plan_build accepts the result. With `live`, also
 * requires what a running switch needs and fills it in. `warnings` may be NULL.
 */
struct switch_params *config_compile(const struct config *config, struct live_params *live,
                                     const struct warning_sink *warnings, struct error *error);

/*
 * The same, but a P4 program or a file of entries that `kept` has under the same path is taken from
 * there. So a running switch does not depend on its files staying as they were.
 */
struct switch_params *config_compile_keeping(const struct config *config, struct p4_bundle kept,
                                             struct live_params *live,
                                             const struct warning_sink *warnings,
                                             struct error *error);

/*
 * Puts all the matches of one rule back into keys, as "protocol=tcp destination_port=22"; empty if
 * every frame fits. The caller frees it. NULL for want of memory.
 */
char *acl_rule_describe(const struct acl_match_params *matches, uint32_t count);

/* Writes the Markdown reference of every section and key, from the schema. */
bool config_write_reference(FILE *out, struct error *error);
