#include "tools/sim/words.h"

#include <stdio.h>
#include <stdlib.h>

#include "control/config/text.h"

bool words_append(char **text, const char *word, struct error *error)
{
    char *longer;

    if (asprintf(&longer, "%s%s%s", *text ? *text : "", *text ? " " : "", word) < 0)
        return FAIL_NO_MEMORY(error);
    free(*text);
    *text = longer;
    return true;
}

bool option_read(const struct option_range *range, const char *text, uint64_t *value,
                 struct error *error)
{
    if (!range->parse(text, value, error)) {
        error_prepend(error, "--%s '%s': ", range->name, EXCERPT(text));
        error_append(error, "; expected %s", range->allowed);
        return false;
    }
    return (*value >= range->least && *value <= range->most) ||
           REFUSE(error, "--%s '%s': expected %s", range->name, EXCERPT(text), range->allowed);
}

bool option_refuse(int answer, const char *word, struct error *error)
{
    return REFUSE(error, answer == ':' ? "%s needs a value" : "unknown option '%s'", EXCERPT(word));
}
