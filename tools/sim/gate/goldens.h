/* Which golden file each capture of a run is compared with, and the renewing of those files. */
#pragma once

#include "tools/sim/gate/difference.h"
#include "tools/sim/gate/verdict.h"
#include "tools/sim/output_folder.h"

struct golden {
    const char *name; /* of the port, or "drops" */
    char *file_name;  /* of the run's capture, in its folder */
    char *title;
    char *path; /* NULL if it has none */
    bool exists;
};

/* All zeros has none. One thread owns it. */
struct goldens {
    struct golden *items; /* those with a path first, once they are found */
    size_t count;         /* with a path */
    size_t capture_count;
    enum capture_kind kind;
    struct leniency leniency;
    bool updates;
};

/*
 * Each word is a folder or PORT=FILE. It refuses a golden that is of no port, that cannot be read,
 * that the run would remove, or whose update would replace an input.
 */
bool goldens_find(struct goldens *goldens, const char *const *words, size_t word_count,
                  const struct output_folder_params *folder, struct error *error);

/* Both fill in `count` verdicts. The caller frees their details, also after a failure. */
bool goldens_judge(const struct goldens *goldens, const char *folder, struct verdict *verdicts,
                   struct error *error);
/* Those that differ are replaced, and skipped. Their verdicts say so. */
bool goldens_update(const struct goldens *goldens, const char *folder, struct verdict *verdicts,
                    struct error *error);

void goldens_free(struct goldens *goldens);
