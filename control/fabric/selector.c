/* Keys whose meaning depends on another key of their section. */
#include "control/fabric/compiler.h"

bool selection_uses(const struct selection *selection, const char *key)
{
    for (const struct key_use *use = selection->uses; use->key; use++)
        if (strcmp(use->key, key) == 0)
            return use->used_with & ONLY(selection->value);
    return true;
}

static bool refuse_unused(struct compiler *compiler, struct place place,
                          const struct selection *selection, const struct key_use *use)
{
    const struct choice *choices =
        schema_find_key(place.section->kind, selection->selector)->choices;
    size_t count = (size_t)__builtin_popcount(use->used_with);
    size_t listed = 0;

    error_format(compiler->error, STATUS_BAD_INPUT, "%s has no meaning with %s = %s; it is for ",
                 use->key, selection->selector, choices[selection->value].word);
    FOR_EACH_BIT (value, use->used_with)
        error_append(compiler->error, "%s%s", list_separator(listed++, count), choices[value].word);
    locate_error(compiler, place);
    return false;
}

bool selection_check_keys(struct compiler *compiler, const struct section *section,
                          const struct selection *selection)
{
    const struct key *selector = schema_find_key(section->kind, selection->selector);
    struct place chosen = place_of_key(section, selection->selector);
    char description[DESCRIPTION_BYTES];

    for (const struct key_use *use = selection->uses; use->key; use++) {
        struct place place = place_of_key(section, use->key);

        if (place.entry && !(use->used_with & ONLY(selection->value)) &&
            !(chosen.entry && chosen.entry->origin.block > place.entry->origin.block))
            return refuse_unused(compiler, place, selection, use);
    }
    for (const struct key_use *use = selection->uses; use->key; use++)
        if (use->needed_with & ONLY(selection->value) && !section_get(section, use->key))
            return REFUSE_AT(compiler, place_or(chosen, (struct place){section, NULL}),
                             "%s = %s needs %s: %s", selector->name,
                             selector->choices[selection->value].word, use->key,
                             key_describe(schema_find_key(section->kind, use->key), description));
    return true;
}
