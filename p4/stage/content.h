/* What a bundle holds, read into the model. None of this needs DPDK. */
#pragma once

#include "p4/spec/spec.h"
#include "p4/stage/bundle.h"
#include "p4/tables/tables.h"

#define P4_NO_PROGRAM "the switch has no P4 program; `swctl p4 load FILE` gives it one"

/* Whether a program of this name is P4 source, and not a spec. */
bool p4_path_is_source(const char *path);

/* What makes a line of the key in a section's name: "match ", or "" if it starts like one. */
const char *p4_key_prefix(const char *key);

/* Whether the program could run with its entries. A refusal names the file and the line. */
bool p4_content_check(struct p4_bundle bundle, struct error *error);

/* A spec, and the names in it. It keeps nothing of the bundle, and never changes. */
struct p4_model {
    struct p4_spec *spec;
    struct p4_catalog *catalog;
};

/* Refuses a bundle that is empty or damaged. After a failure there is nothing to close. */
bool p4_model_open(struct p4_model *model, struct p4_bundle bundle, struct error *error);
void p4_model_close(struct p4_model *model);

/* The entries that one object has once the parts up to those of kind `last` have taken effect. */
struct p4_entries *p4_content_entries(const struct p4_object *object, struct p4_bundle bundle,
                                      enum p4_part_kind last, struct error *error);

/* Whether this is one of the object's names. */
bool p4_object_is_named(const struct p4_object *object, const char *name, size_t length);

/* As p4_tables_build, for the entries of a bundle whose spec is the model's. */
struct p4_tables *p4_content_build_tables(const struct p4_model *model, struct p4_bundle bundle,
                                          const struct p4_tables *previous, struct error *error);
