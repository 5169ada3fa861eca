/* Reads which fields are to be ignored, and by how much others may differ. */
#include <string.h>

#include "control/config/suggest.h"
#include "control/config/text.h"
#include "control/config/units.h"
#include "pipeline/base/time.h"
#include "tools/sim/gate/difference.h"

#define FLOW_CONTROL_WORD "flow-control"
#define CHECKSUMS_WORD "checksums"

/* "ip" stands for all of that header, and so does "ip.*". */
static bool is_named(const struct field *field, const char *name)
{
    size_t length = strlen(name);

    if (strcmp(name, CHECKSUMS_WORD) == 0)
        return field->form == FORM_CHECKSUM;
    if (length > 2 && strcmp(name + length - 2, ".*") == 0)
        length -= 2;
    return strncmp(field->name, name, length) == 0 &&
           (!field->name[length] || field->name[length] == '.');
}

static bool allow(struct leniency *leniency, const char *name, uint64_t tolerance,
                  struct error *error)
{
    struct guess guess = {.typed = name};
    bool is_known = false;

    for (size_t index = 0; index < field_count; index++) {
        const struct field *field = &fields[index];

        guess_consider(&guess, field->name);
        if (!is_named(field, name))
            continue;
        if (tolerance != ANY_DIFFERENCE && (field->form > FORM_HEX || index == FIELD_START))
            return REFUSE(error, "%s can be ignored, but it is no number with a tolerance",
                          field->name);
        leniency->tolerances[index] = tolerance;
        is_known = true;
    }
    if (is_known)
        return true;
    guess_consider(&guess, FLOW_CONTROL_WORD);
    guess_consider(&guess, CHECKSUMS_WORD);
    error_format(error, STATUS_BAD_INPUT, "there is no field '%s'", name);
    guess_append(&guess, error);
    for (size_t index = 0, stem = strcspn(name, ".") + 1, count = 0;
         !guess.best && index < field_count; index++)
        if (strncmp(fields[index].name, name, stem) == 0 && fields[index].layer != LAYER_IPV6)
            error_append(error, "%s%s", count++ ? ", " : "; there are ", fields[index].name);
    return false;
}

bool leniency_ignore(struct leniency *leniency, const char *list, struct error *error)
{
    for (char name[LIST_ITEM_BYTES]; list;) {
        if (!list_take(&list, name, error))
            return false;
        if (strcmp(name, FLOW_CONTROL_WORD) == 0)
            leniency->skips_flow_control = true;
        else if (!allow(leniency, name, ANY_DIFFERENCE, error))
            return false;
    }
    return true;
}

bool leniency_tolerate(struct leniency *leniency, const char *list, struct error *error)
{
    for (char item[LIST_ITEM_BYTES]; list;) {
        if (!list_take(&list, item, error))
            return false;

        char *equals = strchr(item, '=');
        uint64_t tolerance;

        if (equals)
            *equals = '\0';

        const char *name = equals ? text_trim(item) : fields[FIELD_TIME].name;
        const char *amount = equals ? text_trim(equals + 1) : item;
        bool is_time = strcmp(name, fields[FIELD_TIME].name) == 0;

        if (!(is_time ? duration_parse : integer_parse)(amount, &tolerance, error) ||
            !allow(leniency, name, is_time ? tolerance / PS_PER_NS : tolerance, error))
            return false;
    }
    return true;
}
