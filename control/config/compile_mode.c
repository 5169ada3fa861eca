/* Refuses what belongs to the other mode. Only now is the mode known, as it may be said last. */
#include "control/config/compiler.h"
#include "control/config/text.h"

/* Ends a message that has named the section or the key. */
static bool refuse(struct compiler *compiler, struct place place, const struct mode_limit *limit)
{
    const struct section *fabric = store_find(compiler->config, SECTION_FABRIC, "");
    struct place mode =
        fabric ? place_of_key(fabric, "mode") : place_of_switch_key(compiler, "mode");
    const char *subject = fabric ? "fabric" : "switch";

    error_append(compiler->error, " is for %s, and this %s ", mode_title(limit->mode), subject);
    if (mode.entry)
        error_append(compiler->error, "has mode = %s (%s)", mode.entry->text,
                     PLACE(compiler, mode));
    else
        error_append(compiler->error, "is Ethernet until [%s] has mode = infiniband", subject);
    error_append(compiler->error, ". In %s, %s", mode_title(compiler->mode), limit->reason);
    locate_error(compiler, place);
    return false;
}

static bool check_entry(struct compiler *compiler, struct place place)
{
    const struct key *key = entry_key(place.section, place.entry);
    char description[DESCRIPTION_BYTES];
    union any_draft scratch;

    if (!mode_allows(&key->limit, compiler->mode)) {
        error_format(compiler->error, STATUS_BAD_INPUT, "%s", key->name);
        return refuse(compiler, place, &key->limit);
    }
    if (!key->in_infiniband ||
        key_parse(key_in_mode(key, compiler->mode), place.entry->text, &scratch, compiler->error))
        return true;
    /* It was stored, so the other mode takes it. */
    return REFUSE_AT(compiler, place, "%s = %s is for mode = %s; with mode = %s, expected %s",
                     key->name, EXCERPT(place.entry->text), mode_name(other_mode(compiler->mode)),
                     mode_name(compiler->mode),
                     key_describe(key_in_mode(key, compiler->mode), description));
}

static bool check_section(struct compiler *compiler, const struct section *section)
{
    const struct section_schema *form = &schema[section->kind];

    if (!mode_allows(&form->limit, compiler->mode)) {
        error_format(compiler->error, STATUS_BAD_INPUT, "[%s%s%s]", form->word,
                     section->name[0] ? " " : "", EXCERPT(section->name));
        return refuse(compiler, (struct place){section, NULL}, &form->limit);
    }
    for (const struct entry *entry = NULL; (entry = section_next(section, entry));)
        if (!check_entry(compiler, (struct place){section, entry}))
            return false;
    return true;
}

bool compile_mode(struct compiler *compiler)
{
    for (unsigned kind = 0; kind < SECTION_KIND_COUNT; kind++) {
        const struct section_list *list = &compiler->config->lists[kind];
        const struct mode_limit *limit = &schema[kind].limit;

        /* The keys of a section that is for one mode have no limits of their own. */
        if (limit->applies && limit->mode == compiler->mode)
            continue;
        for (uint32_t index = 0; index < list->count; index++)
            if (!check_section(compiler, list->items[index]))
                return false;
    }
    return true;
}
