/* Chooses the CPUs and the kind of memory that a configuration runs on. */
#pragma once

#include "dataplane/eal.h"
#include "pipeline/params.h"

struct eal_needs {
    const struct switch_params *params;
    const struct live_params *live;
    uint64_t mbufs;
};

/* Chooses the settings; or, if the EAL has started, checks that they would be the same. */
bool eal_choose(struct eal_settings *eal, bool has_started, const cpu_set_t *usual_cpus,
                const struct eal_needs *needs, struct error *error);

/* Puts before the error which settings take so much packet memory. Returns false. */
bool eal_blame_buffer(const struct eal_needs *needs, struct error *error);
