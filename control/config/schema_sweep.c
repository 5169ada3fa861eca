/* The keys of [sweep], [variant] and [result]. They have no drafts, as they stay text. */
#include "control/config/schema_fabric.h"
#include "control/config/schema_rows.h"
#include "control/config/values_seeds.h"

/* clang-format off */

const struct key sweep_keys[] = {
    {"title", &type_words, .fallback_note = "the file's name",
     .help = "What the experiment is called."},
    {"source", &type_words, .fallback_note = "none",
     .help = "Where the published figures are from."},
    {"seeds", &type_seeds, .fallback_note = "the fabric's `seed`; for `published`, 3",
     .help = "Each variant is run once with each. `--seeds` overrides it."},
};

const struct key variant_keys[] = {
    {"set", &type_words, .repeats = true, .fallback_note = "none",
     .help = "A setting, such as `fabric balance=hash`."},
};

const struct key result_keys[] = {
    {"value", &type_words, .required = true,
     .help = "An [expression](../ci.md) that gives one number. Each path starts with a variant's "
             "name, as in `hashed.jobs.j.completion_us / sprayed.jobs.j.completion_us`."},
    {"unit", &type_choice, .size = 1,
     CHOICES({"none", 0}, {"%", 1}, {"x", 2}, {"ns", 3}, {"us", 4}, {"ms", 5}, {"s", 6},
             {"Gb/s", 7}, {"KB", 8}, {"MB", 9}),
     .fallback = "none",
     .help = "What the value is converted to. With `none` it stays in the unit of its fields."},
    {"title", &type_words, .fallback_note = "NAME",
     .help = "What is measured."},
    {"published", &type_words, .fallback_note = "none",
     .help = "The figure to compare it with, as text."},
    {"note", &type_words, .fallback_note = "none",
     .help = "Such as the likely cause of a difference."},
};

/* clang-format on */

_Static_assert(COUNT_OF(sweep_keys) == SWEEP_KEY_COUNT &&
                   COUNT_OF(variant_keys) == VARIANT_KEY_COUNT &&
                   COUNT_OF(result_keys) == RESULT_KEY_COUNT,
               "the schema knows how many there are");
