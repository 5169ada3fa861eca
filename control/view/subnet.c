/* A managed switch and its subnet manager. The control process makes the page, if there is one. */
#include "control/view/format.h"

static json_t *fields(const struct view_source *source)
{
    (void)source;
    return BUILD_OBJECT(FLAG("managed", false),
                        TEXT("note", "This switch is not managed: it forwards by its [lid] "
                                     "sections. See 'swctl show lids'."));
}

static const struct table_spec switch_table = {
    .columns =
        {
            {"GUID", "guid", &as_text, 0},
            {"LID", "lid", &as_count, 0},
            {"MASTER'S LID", "master_lid", &as_count, 0},
        },
};

static const struct table_spec ports_table = {
    .rows = {"ports", "*"},
    .columns =
        {
            {"PORT", FIELD_KEY, &as_text, 0},
            {"NUMBER", "number", &as_count, 0},
            {"STATE", "state", &as_text, 0},
        },
};

static const struct table_spec manager_table = {
    .rows = {"manager"},
    .if_none = "No subnet manager runs on this switch.",
    .columns =
        {
            {"MANAGER", "state", &as_text, 0},
            {"PRIORITY", "priority", &as_count, 0},
            {"SWEEPS", "sweep_count", &as_count, 0},
            {"SWEEPING", "sweeping", &as_yes_no, 0},
        },
};

static const struct table_spec sweep_table = {
    .rows = {"manager", "last_sweep"},
    .columns =
        {
            {"LAST SWEEP", "cause", &as_text, 0},
            {"ROUTING", "routing", &as_text, 0},
            {"READS", "reads", &as_count, 0},
            {"WRITES", "writes", &as_count, 0},
            {"FAILURES", "failures", &as_count, 0},
            {"FELL BACK, AS", "fallback", &as_text, COLUMN_OPTIONAL},
        },
};

static const struct table_spec nodes_table = {
    .rows = {"nodes", "*"},
    .columns =
        {
            {"NODE", "name", &as_text, 0},
            {"TYPE", "type", &as_text, 0},
            {"LID", "lid", &as_count, 0},
            {"GUID", "guid", &as_text, 0},
            {"HOPS", "hops", &as_count, 0},
            {"LINKS", "links", &as_count, 0},
            {"MANAGER", "manager", &as_text, 0},
            {"PRIORITY", "priority", &as_count, 0},
        },
};

const struct view_format subnet_format = {
    fields, .tables = {&switch_table, &ports_table, &manager_table, &sweep_table, &nodes_table}};
