/* How often each kind of notice has been given. */
#include "control/view/format.h"

json_t *notice_counts_json(const uint64_t counts[NOTICE_KIND_COUNT])
{
    json_t *json = json_object();

    for (unsigned kind = 0; kind < NOTICE_KIND_COUNT; kind++)
        json = build_set(json, notice_info(kind)->name, json_integer((json_int_t)counts[kind]));
    return json;
}

static json_t *fields(const struct view_source *source)
{
    return BUILD_OBJECT(
        VALUE("notices", notice_counts_json(source->snapshot->notices)),
        VALUE("unrecorded_notices", notice_counts_json(source->snapshot->unrecorded_notices)));
}

static const struct table_spec notices_table = {
    .rows = {"notices", "*"},
    .if_none = "There has been no notice.",
    .columns =
        {
            {"NOTICE", FIELD_KEY, &as_text, 0},
            {"COUNT", FIELD_ROW, &as_count, COLUMN_ACTIVITY},
        },
};

static const struct table_spec unrecorded_table = {
    .title = "Counted above, but past record_rate and so without a record",
    .rows = {"unrecorded_notices", "*"},
    .columns =
        {
            {"NOTICE", FIELD_KEY, &as_text, 0},
            {"COUNT", FIELD_ROW, &as_count, COLUMN_ACTIVITY},
        },
};

const struct view_format notices_format = {fields, .tables = {&notices_table, &unrecorded_table}};
