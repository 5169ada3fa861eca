/* What a report can hold, known before the run, so that a mistake in an expectation is refused. */
#pragma once

#include <jansson.h>

/* Whoever runs the simulation fills it in and owns what it points to. */
struct report_shape {
    /*
     * A report with every field, and something in every list that the run can fill. Its "drops" has
     * each reason as 0, which is also what a reason counts as if the real report leaves it out.
     */
    json_t *example;

    /* For a field of text, by its name, an array of all that it can say. May be NULL. */
    json_t *words;

    /* The names of the lists whose elements only the run decides, and then NULL. May be NULL. */
    const char *const *open_lists;
};
