/* A program with one of each kind of object, and short ways to give it entries and look at them. */
#pragma once

#include <string.h>

#include "p4/tables/inspect.h"
#include "test/support/unit.h"

#define TEXT_OF(string) ((struct p4_text){.bytes = (string), .length = strlen(string)})
#define SOURCE(name, string) ((struct p4_source){.object = (name), .text = TEXT_OF(string)})
#define SOURCES(...)                         \
    (const struct p4_source[]){__VA_ARGS__}, \
        sizeof((const struct p4_source[]){__VA_ARGS__}) / sizeof(struct p4_source)
#define KEY(...) ((const uint8_t[24]){__VA_ARGS__})

/* Of the sample program. */
extern const char sample_spec[];
const struct p4_catalog *sample(void);
const struct p4_object *sample_object(const char *name);

struct p4_catalog *catalog_from(const char *spec_text);
void catalog_end(struct p4_catalog *catalog);

/*
 * A set with these lines added, as the file "e.txt". Texts that come back last until the next call.
 */
struct p4_entries *set_of(const char *object, const char *lines);
/* Returns the refusal, or "". */
const char *edit(struct p4_entries *set, enum p4_edit how, const char *lines);
const char *written(const struct p4_entries *set);
/* What the lines are written back as, or else their refusal. */
const char *rewritten(const char *object, const char *lines);

/* The sample's state, as an engine and an operator see it. */
struct bench {
    struct p4_tables *tables;
    struct p4_state *state;
    struct p4_objects objects;
};

struct bench bench_start(const struct p4_source *sources, size_t count);
void bench_change(struct bench *bench, const struct p4_source *sources, size_t count);
void bench_end(struct bench *bench);
struct p4_match bench_lookup(struct bench *bench, const char *table, const uint8_t *key,
                             uint64_t now_ps);
const char *action_of(struct p4_match match);
