/* What a bundle holds, read into the model. None of this needs DPDK. */
#pragma once

#include "p4/spec/spec.h"
#include "p4/stage/bundle.h"
#include "p4/tables/tables.h"

/* Whether the program could run with its entries. A refusal names the file and the line. */
bool p4_content_check(struct p4_bundle bundle, struct error *error);

/* A spec, and the names in it. It keeps nothing of the bundle, and never changes. */
struct p4_model {
    struct p4_spec *spec;
    struct p4_catalog *catalog;
};

/* The bundle must not be empty. After a failure there is nothing to close. */
bool p4_model_open(struct p4_model *model, struct p4_bundle bundle, struct error *error);
void p4_model_close(struct p4_model *model);

/* For any part but the spec. The source points into the bundle. */
struct p4_source p4_part_source(const struct p4_part *part);

/* As p4_tables_build, for the entries of a bundle whose spec is the model's. */
struct p4_tables *p4_content_build_tables(const struct p4_model *model, struct p4_bundle bundle,
                                          const struct p4_tables *previous, struct error *error);
