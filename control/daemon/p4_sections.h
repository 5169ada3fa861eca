/* The sections of a configuration that hold a P4 program's entries. */
#pragma once

#include "control/config/config.h"
#include "p4/stage/content.h"

/* An object's entries: as its files give them, as they are, and as they are to be. */
struct p4_revision {
    const struct p4_object *object;
    struct p4_entries *from_files;
    struct p4_entries *before;
    struct p4_entries *after;
};

/* Makes the configuration give `after`, and touches no section of an entry that stays. */
bool p4_sections_revise(struct config *config, const struct p4_revision *revision,
                        struct error *error);

/* Removes all that gives this object entries. */
bool p4_sections_clear(struct config *config, const struct p4_object *object, struct error *error);

/* The same for each name that `catalog` lacks, with a warning; or if it is NULL, for every name. */
bool p4_sections_prune(struct config *config, const struct p4_catalog *catalog,
                       const struct warning_sink *warnings, struct error *error);

/* `path` starts from `directory`. A NULL path removes the program. */
bool p4_sections_set_program(struct config *config, const char *path, const char *directory,
                             struct error *error);

bool p4_sections_give_entries(const struct config *config);

/* A program knows ports by their places in the configuration, and its entries do not follow them.
 */
void p4_sections_warn_of_moved_ports(const struct config *before, const struct config *after,
                                     const struct warning_sink *warnings);
