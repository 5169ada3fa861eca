#include "control/config/expansion.h"

#include <stdlib.h>

#include "control/config/text.h"
#include "control/config/values_fabric.h"

/* Every key of every queue and group of 1,024 ports is under a third of this. */
#define MAX_LINES 1000000
#define MAX_VALUE_MIB 128
#define MAX_LISTED_HOSTS 32000000

static bool add_lines(struct expansion *expansion, enum section_kind kind, uint32_t count,
                      struct error *error)
{
    /* Their lists have no ranges, so each section was written out. */
    if (schema[kind].syntax == &named_by_prefix || schema[kind].syntax == &named_by_address)
        return true;
    expansion->lines += count;
    return expansion->lines <= MAX_LINES ||
           REFUSE(error,
                  "the ranges so far stand for more than %d sections and keys; say each once",
                  MAX_LINES);
}

static bool add_hosts(struct expansion *expansion, const char *list, struct error *error)
{
    struct job_spec job = {0};
    bool ok = job_read_hosts(&job, list, error);

    free(job.hosts);
    expansion->hosts += job.host_count;
    return ok &&
           (expansion->hosts <= MAX_LISTED_HOSTS ||
            REFUSE(error, "the lists so far have more than %d hosts; a job with no list has all",
                   MAX_LISTED_HOSTS));
}

bool expansion_add_header(struct expansion *expansion, enum section_kind kind,
                          uint32_t section_count, struct error *error)
{
    return add_lines(expansion, kind, section_count - 1, error);
}

bool expansion_add_key(struct expansion *expansion, enum section_kind kind, uint32_t section_count,
                       const struct key *key, const char *value, struct error *error)
{
    expansion->value_bytes += (section_count - 1) * strlen(value);
    if (expansion->value_bytes > (uint64_t)MAX_VALUE_MIB << 20)
        return REFUSE(error,
                      "with a copy for each section of a range, the values so far take more than "
                      "%dMiB; shorten them with ranges of their own",
                      MAX_VALUE_MIB);
    return add_lines(expansion, kind, section_count - 1, error) &&
           (key->type != &type_hosts || add_hosts(expansion, value, error));
}
