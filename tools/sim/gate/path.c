#include "tools/sim/gate/path.h"

#include <stdlib.h>
#include <string.h>

#include "control/config/suggest.h"
#include "control/config/text.h"
#include "tools/sim/gate/picking.h"

#define NAMES_TO_LIST 20

/* Where a path has come to: one place, or with wildcards many. */
struct place {
    json_t *json;
    const char *key; /* the last one on the way */
    char *label;
    char *path;
};

struct places {
    struct place *items;
    size_t count;
    size_t capacity;
};

static void places_free(struct places *places)
{
    for (size_t index = 0; index < places->count; index++) {
        free(places->items[index].label);
        free(places->items[index].path);
    }
    free(places->items);
    *places = (struct places){0};
}

static char *longer_path(const char *path, const struct child *child)
{
    const char *name = child_name(child);
    char *longer;
    int length;

    if (name[strspn(name, LETTERS DIGITS "_")])
        length = asprintf(&longer, "%s[\"%s\"]", path, name);
    else if (child->key)
        length = asprintf(&longer, "%s%s%s", path, path[0] ? "." : "", name);
    else
        length = asprintf(&longer, "%s[%s]", path, name);
    return length < 0 ? NULL : longer;
}

/* Such as the "p99" of "latency_us.p99", whose unit is in the name above it. */
static bool is_statistic(const char *key)
{
    return strcmp(key, "min") == 0 || strcmp(key, "max") == 0 || strcmp(key, "mean") == 0 ||
           (key[0] == 'p' && is_digit(key[1]) && !key[1 + strspn(key + 1, DIGITS "_")]);
}

static const char *key_of(const struct place *parent, const struct child *child)
{
    return !child->key ||
                   (is_statistic(child->key) && unit_has_dimension(unit_of_field(parent->key)))
               ? parent->key
               : child->key;
}

static bool add_place(struct places *places, const struct place *parent, const struct child *child,
                      bool is_many)
{
    if (places->count == places->capacity) {
        size_t capacity = 2 * places->capacity + 1;
        struct place *items = reallocarray(places->items, capacity, sizeof(*items));

        if (!items)
            return false;
        places->items = items;
        places->capacity = capacity;
    }

    struct place *place = &places->items[places->count++];

    *place = (struct place){child->json, key_of(parent, child),
                            .path = longer_path(parent->path, child)};
    if (!is_many)
        place->label = strdup(parent->label);
    else if (asprintf(&place->label, "%s%s%c", parent->label, child_name(child), LABEL_END) < 0)
        place->label = NULL;
    return place->label && place->path;
}

static bool take_step(struct places *places, const struct step *step, bool takes_all)
{
    struct places next = {0};
    bool taken = true;

    for (size_t index = 0; taken && index < places->count; index++)
        for (struct child child = {0}; taken && child_next(places->items[index].json, &child);)
            if (takes_all || step_picks(step, &child))
                taken = add_place(&next, &places->items[index], &child, step->is_many);
    places_free(places);
    *places = next;
    return taken;
}

static bool start_at(struct places *places, json_t *report)
{
    return add_place(places, &(struct place){.key = "", .label = "", .path = ""},
                     &(struct child){.json = report, .key = "", .name = ""}, false);
}

static bool is_open(const struct report_shape *shape, const struct place *place)
{
    for (const char *const *name = shape->open_lists; name && *name; name++)
        if (json_is_array(place->json) && strcmp(*name, place->key) == 0)
            return true;
    return false;
}

/* `names` is an object, so that none is there twice. */
static void suggest(const char *typed, json_t *names, const char *introduction, struct error *error)
{
    struct guess guess = {.typed = typed};
    size_t count = json_object_size(names);
    size_t index = 0;
    const char *name;
    json_t *unused;

    json_object_foreach (names, name, unused)
        guess_consider(&guess, name);
    guess_append(&guess, error);
    json_object_foreach (guess.best &&count > NAMES_TO_LIST ? NULL : names, name, unused)
        if (index++ < NAMES_TO_LIST)
            error_append(error, "%s%s", index == 1 ? introduction : ", ", name);
    if (index > NAMES_TO_LIST)
        error_append(error, " and %zu more", count - NAMES_TO_LIST);
}

static bool check_word(const struct report_shape *shape, const char *field, const char *word,
                       bool is_exact, struct error *error)
{
    json_t *words = json_object_get(shape->words, field);
    json_t *names = json_object();
    bool is_known = !words;

    for (size_t index = 0; !is_known && index < json_array_size(words); index++) {
        const char *known = json_string_value(json_array_get(words, index));

        is_known = name_matches(word, is_exact, known);
        json_object_set_new(names, known, json_null()); /* a failure only costs the suggestion */
    }
    if (!is_known) {
        error_format(error, STATUS_BAD_INPUT, "%s is never '%s'", field, word);
        suggest(word, names, "; it can be ", error);
    }
    json_decref(names);
    return is_known;
}

bool path_check_word(const struct report_shape *shape, const char *field, const char *word,
                     struct error *error)
{
    return check_word(shape, field, word, true, error);
}

/* `owner` is the path so far, as it was typed. */
static bool check_name(const struct places *places, const struct step *step, const char *wanted,
                       const char *owner, struct error *error)
{
    json_t *names = json_object();
    bool is_found = false;
    char buffer[NUMBER_BYTES];

    for (size_t index = 0; !is_found && index < places->count; index++) {
        for (struct child child = {0};
             !is_found && child_next(places->items[index].json, &child);) {
            is_found = child_matches(step, wanted, &child);
            json_object_set_new(
                names, step->field ? child_field(&child, step->field, buffer) : child_name(&child),
                json_null());
        }
    }
    if (!is_found) {
        error_format(error, STATUS_BAD_INPUT, "%s has no %s%s'%s'", owner,
                     step->field ? step->field : "", step->field ? " " : "", wanted);
        suggest(wanted, names, "; it has ", error);
        if (!json_object_size(names))
            error_append(error, "; with this configuration it holds no list or fields");
        else if (strchr(wanted, '-'))
            error_append(error, "; a minus needs spaces around it");
    }
    json_decref(names);
    return is_found;
}

/* All of a range must be there, or "swp1-48" would pass on a switch of four ports. */
static bool check_names(const struct places *places, const struct step *step, const char *wanted,
                        const char *owner, struct error *error)
{
    struct step exact = {.field = step->field, .is_quoted = true};
    struct name_range range;
    char name[EXCERPT_BYTES];

    if (step->is_quoted || !name_range_parse(wanted, &range))
        return check_name(places, step, wanted, owner, error);
    if (check_name(places, &exact, wanted, owner, error))
        return true;
    for (unsigned long offset = 0; offset <= range.last - range.first; offset++) {
        snprintf(name, sizeof(name), "%.*s%lu", (int)range.stem_bytes, wanted,
                 range.first + offset);
        if (!check_name(places, &exact, name, owner, error))
            return false;
    }
    return true;
}

static bool check_field(const struct places *places, const char *field, const char *owner,
                        struct error *error)
{
    struct places elements = {0};
    bool listed = true;

    for (size_t index = 0; listed && index < places->count; index++)
        for (struct child child = {0}; listed && child_next(places->items[index].json, &child);)
            listed = add_place(&elements, &places->items[index], &child, false);

    bool is_there =
        listed ? check_name(&elements, &(struct step){.is_quoted = true}, field, owner, error)
               : FAIL_NO_MEMORY(error);

    places_free(&elements);
    return is_there;
}

static bool check_step(const struct places *places, const struct step *step,
                       const struct report_shape *shape, const char *owner, struct error *error)
{
    if (step->field && !check_field(places, step->field, owner, error))
        return false;
    for (size_t index = 0; index < json_array_size(step->names); index++) {
        const char *wanted = json_string_value(json_array_get(step->names, index));
        bool is_position = !wanted[strspn(wanted, DIGITS "-")];
        bool is_sound;

        if (!is_open(shape, &places->items[0]) || !json_array_size(places->items[0].json))
            is_sound = check_names(places, step, wanted, owner, error);
        else if (step->field)
            is_sound = check_word(shape, step->field, wanted, step->is_quoted, error);
        else
            is_sound = is_position || strcmp(wanted, "*") == 0 ||
                       REFUSE(error, "%s is a list: pick from it with [*], [0] or [FIELD=%s]",
                              owner, wanted);
        if (!is_sound)
            return false;
    }
    return true;
}

/* Of null it cannot be told, and most such fields are numbers. */
static enum type type_of(const json_t *json)
{
    if (json_is_object(json) || json_is_array(json))
        return TYPE_GROUP;
    if (json_is_string(json))
        return TYPE_TEXT;
    return json_is_boolean(json) ? TYPE_TRUTH : TYPE_NUMBER;
}

static bool settle_type(struct node *path, const struct places *places,
                        const struct report_shape *shape, struct error *error)
{
    const struct place *model = &places->items[0];

    for (size_t index = 0; index < places->count && json_is_null(model->json); index++)
        model = &places->items[index];
    path->type = json_is_null(model->json) && json_object_get(shape->words, model->key)
                     ? TYPE_TEXT
                     : type_of(model->json);
    /* The names under "drops" are reasons, and a program's may end in anything. */
    bool has_unit =
        path->type == TYPE_NUMBER && strncmp(model->path, "drops", strlen("drops")) != 0;

    path->unit = has_unit ? unit_of_field(model->key) : NO_UNIT;
    for (const struct place *place = places->items; place < places->items + places->count; place++)
        if (!json_is_null(place->json) &&
            (type_of(place->json) != path->type ||
             (has_unit && unit_of_field(place->key).scale != path->unit.scale)))
            return REFUSE(error, "this picks things of different kinds, such as %s and %s",
                          model->path, place->path);
    free(path->text);
    path->text = strdup(model->key);
    return path->text || FAIL_NO_MEMORY(error);
}

bool path_bind(struct expression *expression, struct node *path, const struct report_shape *shape,
               struct error *error)
{
    struct places places = {0};
    bool bound = start_at(&places, shape->example) || FAIL_NO_MEMORY(error);

    path->depth = 0;
    for (size_t index = 0; bound && index < path->step_count; index++) {
        const struct step *step = &path->steps[index];
        char owner[2 * EXCERPT_BYTES] = "the report";

        if (index)
            snprintf(owner, sizeof(owner), "%.*s", (int)(step->span.at - 1 - path->span.at),
                     expression->text + path->span.at);
        expression->fault_at = step->span.at;
        path->depth += step->is_many;
        bound = check_step(&places, step, shape, owner, error) &&
                ((take_step(&places, step, is_open(shape, &places.items[0])) && places.count) ||
                 FAIL_NO_MEMORY(error));
    }
    bound = bound && settle_type(path, &places, shape, error);
    places_free(&places);
    return bound;
}

static bool add_value(struct node *path, const struct place *place)
{
    const json_t *json = place->json;
    struct value value = {json_is_true(json), json_string_value(json), place->label, place->path};

    if (json_is_null(json) || type_of(json) != path->type)
        return true;
    if (json_is_number(json))
        value.number = json_is_integer(json) ? (long double)json_integer_value(json)
                                             : (long double)json_real_value(json);
    return node_add_value(path, &value);
}

bool path_collect(struct node *path, json_t *report, struct error *error)
{
    struct places places = {0};
    bool collected = start_at(&places, report);

    for (size_t index = 0; collected && index < path->step_count; index++)
        collected = take_step(&places, &path->steps[index], false);
    for (size_t index = 0; collected && index < places.count; index++)
        collected = add_value(path, &places.items[index]);
    places_free(&places);
    return collected || FAIL_NO_MEMORY(error);
}
