#include "control/view/p4_state.h"

#include <inttypes.h>

#include "control/view/build.h"
#include "control/view/view.h"

static json_t *param_json(const struct p4_param *param, bool is_matched)
{
    json_t *json = BUILD_OBJECT(TEXT("name", param->name), NUMBER("bits", 8 * param->bytes));

    return is_matched ? build_set(json, "match", build_text(p4_match_kind_name(param->match)))
                      : json;
}

static json_t *params_json(const struct p4_param *params, uint32_t count, bool are_matched)
{
    json_t *list = json_array();

    for (uint32_t index = 0; index < count; index++)
        list = build_append(list, param_json(&params[index], are_matched));
    return list;
}

static json_t *actions_json(const struct p4_object *table)
{
    json_t *list = json_array();

    for (uint32_t index = 0; index < table->choice_count; index++) {
        const struct p4_choice *choice = &table->choices[index];

        list = build_append(
            list, BUILD_OBJECT(
                      TEXT("name", choice->name),
                      VALUE("arguments", params_json(choice->params, choice->param_count, false)),
                      FLAG("for_entries", choice->for_entries),
                      FLAG("for_default", choice->for_default)));
    }
    return list;
}

static json_t *lookup_json(const struct p4_instance *instance, const struct p4_object *object,
                           uint64_t now_ps)
{
    struct p4_lookup_counts counts;

    p4_lookup_counts_read(instance->state, object, now_ps, &counts);

    json_t *json =
        BUILD_OBJECT(COUNTER(&counts, entries), COUNTER(&counts, hits), COUNTER(&counts, misses),
                     VALUE("keys", params_json(object->keys, object->key_count,
                                               object->kind != P4_OBJECT_SELECTOR)),
                     VALUE("actions", actions_json(object)));

    if (object->kind != P4_OBJECT_LEARNER)
        return json;
    return build_merge(json, BUILD_OBJECT(COUNTER(&counts, learned), COUNTER(&counts, not_learned),
                                          COUNTER(&counts, forgotten), COUNTER(&counts, expired)));
}

static json_t *object_json(const struct p4_instance *instance, const struct p4_object *object,
                           uint64_t now_ps)
{
    if (!(object->kind & P4_LOOKUP_KINDS))
        return BUILD_OBJECT(COUNTER(object, size),
                            TEXT("table", object->owner ? object->owner->name : NULL));
    return build_merge(
        BUILD_OBJECT(TEXT("kind", p4_object_kind_name(object->kind)), COUNTER(object, size)),
        lookup_json(instance, object, now_ps));
}

static json_t *objects_json(const struct p4_instance *instance, unsigned kinds, uint64_t now_ps)
{
    const struct p4_catalog *catalog = instance->model.catalog;
    json_t *json = json_object();

    for (uint32_t index = 0; index < catalog->object_count; index++) {
        const struct p4_object *object = &catalog->objects[index];

        if (object->kind & kinds)
            json = build_set(json, object->name, object_json(instance, object, now_ps));
    }
    return json;
}

json_t *p4_describe_program(const struct p4_instance *instance, const char *path, uint64_t now_ps)
{
    static const char *const architectures[] = {
        [P4_PLAIN] = NULL, [P4_PSA] = "psa", [P4_PNA] = "pna"};
    const struct p4_spec *spec = instance->model.spec;
    json_t *reasons = json_array();

    for (uint32_t index = 0; index < spec->drop_name_count; index++)
        reasons = build_append(reasons, build_text(spec->drop_names[index]));
    return BUILD_OBJECT(
        NUMBER("version", VIEW_JSON_VERSION), TEXT("program", path),
        TEXT("architecture", architectures[spec->architecture]),
        FLAG("reads_switch", spec->reads_switch), FLAG("workers_take_turns", instance->takes_turns),
        NUMBER("bad_indexes", p4_instance_bad_indexes(instance)), VALUE("drop_reasons", reasons),
        VALUE("tables", objects_json(instance, P4_LOOKUP_KINDS, now_ps)),
        VALUE("registers", objects_json(instance, P4_OBJECT_REGISTER, now_ps)),
        VALUE("counters", objects_json(instance, P4_OBJECT_COUNTER, now_ps)),
        VALUE("meters", objects_json(instance, P4_OBJECT_METER, now_ps)));
}

json_t *p4_describe_page(const struct p4_object *object)
{
    return BUILD_OBJECT(NUMBER("version", VIEW_JSON_VERSION), TEXT("name", object->name),
                        TEXT("kind", p4_object_kind_name(object->kind)));
}

static json_t *values_json(const struct p4_param *params, const char *const *values, uint32_t count)
{
    json_t *json = json_object();

    for (uint32_t index = 0; index < count; index++)
        json = build_set(json, params[index].name, build_text(values[index]));
    return json;
}

json_t *p4_describe_entry(const struct p4_object *object, const struct p4_entry_view *view)
{
    json_t *json = BUILD_OBJECT(TEXT("text", view->line), FLAG("constant", view->is_constant));
    const struct p4_choice *choice = view->choice;

    if (!(object->kind & (P4_OBJECT_TABLE | P4_OBJECT_LEARNER)))
        return json;
    json = build_merge(
        json, BUILD_OBJECT(FLAG("default", view->is_default),
                           VALUE("match", values_json(object->keys, view->keys,
                                                      view->is_default ? 0 : object->key_count)),
                           TEXT("action", choice->name),
                           VALUE("arguments", values_json(choice->params, view->arguments,
                                                          choice->param_count))));
    if (view->is_default)
        return json;
    if (object->kind == P4_OBJECT_LEARNER)
        return build_merge(json, BUILD_OBJECT(COUNTER(view, expires_in_ms)));
    return object->match == P4_WILDCARD ? build_merge(json, BUILD_OBJECT(COUNTER(view, priority)))
                                        : json;
}

/* JSON's integers end at 2^63 here, and a register's do not. */
static json_t *value_json(uint64_t value)
{
    return value <= INT64_MAX ? json_integer((json_int_t)value) : json_sprintf("%" PRIu64, value);
}

static json_t *meter_json(const struct p4_state *state, const struct p4_object *meter,
                          uint32_t cell)
{
    static const char *const colors[] = {"green", "yellow", "red"};
    struct p4_meter_reading reading;
    json_t *json = json_object();

    p4_meter_read(state, meter, cell, &reading);
    if (reading.has_rates)
        json = build_merge(json, BUILD_OBJECT(NUMBER("cir", reading.rates.committed_bytes_per_s),
                                              NUMBER("cbs", reading.rates.committed_burst_bytes),
                                              NUMBER("pir", reading.rates.peak_bytes_per_s),
                                              NUMBER("pbs", reading.rates.peak_burst_bytes)));
    for (unsigned color = 0; color < 3; color++) {
        char key[sizeof("yellow_packets")];

        (void)snprintf(key, sizeof(key), "%s_packets", colors[color]);
        json = build_set(json, key, value_json(reading.packets[color]));
        (void)snprintf(key, sizeof(key), "%s_bytes", colors[color]);
        json = build_set(json, key, value_json(reading.bytes[color]));
    }
    return json;
}

json_t *p4_describe_cell(const struct p4_instance *instance, const struct p4_object *object,
                         uint32_t cell, const char *key)
{
    json_t *json = BUILD_OBJECT(NUMBER("index", cell));
    uint64_t values[2];

    if (object->owner)
        json = build_set(json, "entry", build_text(key));
    if (object->kind == P4_OBJECT_METER)
        return build_merge(json, meter_json(instance->state, object, cell));
    p4_cell_read(instance->state, object, cell, values);
    for (uint32_t column = 0; column < object->column_count; column++)
        json = build_set(json, object->columns[column].title, value_json(values[column]));
    return json;
}
