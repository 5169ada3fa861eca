#include "p4/tables/names.h"

#include <ctype.h>
#include <stdio.h>
#include <string.h>

#define MOST_LISTED 24

struct p4_name p4_name_without_number(const char *name)
{
    const char *mark = strrchr(name, '_');
    size_t length = strlen(name);

    if (mark && mark != name && mark[1] && !mark[1 + strspn(mark + 1, "0123456789")] &&
        (mark[1] != '0' || !mark[2]))
        length = (size_t)(mark - name);
    return (struct p4_name){name, length};
}

static const char *after_prefix(const char *name, const char *prefix)
{
    size_t length = strlen(prefix);

    return strncmp(name, prefix, length) == 0 && name[length] ? name + length : name;
}

static bool is_jumped_to(const struct p4_block *block, uint32_t at)
{
    for (uint32_t i = 0; i < block->count; i++)
        if (block->instructions[i].opcode >= P4_JMP && block->instructions[i].target == at)
            return true;
    return false;
}

/* What the last `mov` into a key's metadata takes, in the run of them that leads to its table. */
static const struct p4_operand *copied_from(const struct p4_spec *spec, const char *table,
                                            const struct p4_operand *key)
{
    const struct p4_instruction *code = spec->apply.instructions;
    uint32_t index = p4_spec_find_table(spec, table), at = 0;

    while (at < spec->apply.count && (code[at].opcode != P4_TABLE || code[at].object != index))
        at++;
    if (at == spec->apply.count)
        return NULL;
    for (uint32_t steps = 0; steps < 2 * spec->tables[index].key.field_count; steps++) {
        if (!at || is_jumped_to(&spec->apply, at) || code[--at].opcode != P4_MOV)
            return NULL;

        const struct p4_operand *to = &code[at].operands[0], *from = &code[at].operands[1];

        if (to->kind == P4_METADATA && to->field == key->field)
            return from->bytes == to->bytes ? from : NULL;
    }
    return NULL;
}

/* The "ipv4_dstAddr" of "Ingress_routes_ipv4_dstAddr", or NULL if the name is not like that. */
static const char *after_table(const char *name, const char *table)
{
    size_t length = strlen(table);

    for (const char *mark = name; (mark = strchr(mark, '_')); mark++)
        if (strncmp(mark + 1, table, length) == 0 && mark[1 + length] == '_' && mark[2 + length])
            return mark + 2 + length;
    return NULL;
}

/* As "Ingress_key_0". */
static bool is_numbered_key(const char *name)
{
    struct p4_name plain = p4_name_without_number(name);

    return plain.length > 4 && strncmp(name + plain.length - 4, "_key", 4) == 0;
}

static const char *metadata_name(const char *name)
{
    const char *mark = strstr(name, "_metadata_");

    if (!mark || (after_prefix(name, "local_") == name && after_prefix(name, "psa_") == name &&
                  after_prefix(name, "pna_") == name))
        return name;
    return after_prefix(mark, "_metadata_");
}

const char *p4_name_of_key(const struct p4_spec *spec, const char *table,
                           const struct p4_key_field *field, char text[2 * P4_MAX_NAME_BYTES + 2])
{
    if (field->source.kind != P4_METADATA)
        return after_prefix(field->name, "h.");

    const char *name = after_prefix(field->name, "m.");

    if (spec->architecture == P4_PLAIN || metadata_name(name) != name)
        return metadata_name(name);

    const char *rest = after_table(name, table);
    const struct p4_operand *from =
        rest || is_numbered_key(name) ? copied_from(spec, table, &field->source) : NULL;

    if (from && from->kind == P4_METADATA)
        return metadata_name(spec->structs[spec->metadata].fields[from->field].name);
    if (!from || from->kind != P4_HEADER_FIELD)
        return rest && !isdigit((unsigned char)*rest) ? metadata_name(rest) : name;

    const struct p4_header *header = &spec->headers[from->header];

    snprintf(text, 2 * P4_MAX_NAME_BYTES + 2, "%s.%s", header->name,
             spec->structs[header->type].fields[from->field].name);
    return text;
}

static bool mentions(const char *name, const char *const *words)
{
    for (; *words; words++)
        if (strcasestr(name, *words))
            return true;
    return false;
}

enum p4_notation p4_notation_guess(const struct p4_param *param)
{
    static const char *const address_words[] = {"dst", "src",     "dest", "source",
                                                "ip",  "gateway", NULL};
    static const char *const number_words[] = {"port",  "qp",    "id",  "index", "class",
                                               "group", "label", "vni", NULL};
    static const char *const amount_words[] = {"time", "stamp", "count", "bytes", "limit", NULL};
    const char *dot = strrchr(param->name, '.');
    const char *name = dot ? dot + 1 : param->name;
    bool is_address = strcasestr(name, "addr") ||
                      ((param->match == P4_LPM || mentions(name, address_words)) &&
                       !mentions(name, number_words) && !mentions(name, amount_words));

    if (param->bytes == 4 && is_address)
        return P4_NOTATION_IPV4;
    if (param->bytes == 6 && (is_address || !mentions(name, amount_words)))
        return P4_NOTATION_MAC;
    if (param->bytes == 16 && is_address)
        return P4_NOTATION_IPV6;
    if ((param->bytes > 4 && (param->bytes > 8 || !mentions(name, amount_words))) ||
        (param->bytes == 2 && strcasestr(name, "type")))
        return P4_NOTATION_HEX;
    return P4_NOTATION_DECIMAL;
}

static bool is_joint(char c)
{
    return c == '.' || c == '_';
}

/* p4c turns dots into underscores, so either stands for the other. */
static bool ends_with_words(struct p4_name name, const char *word)
{
    size_t length = strlen(word);

    if (length > name.length)
        return false;

    const char *tail = name.start + name.length - length;

    for (size_t i = 0; i < length; i++)
        if (tail[i] != word[i] && !(is_joint(tail[i]) && is_joint(word[i])))
            return false;
    return tail == name.start || is_joint(tail[-1]);
}

static bool may_mean(const struct p4_param *param, const char *word)
{
    const char *dot = strchr(word, '.');

    /* P4 source says hdr.ipv4.ttl and meta.vrf, under whatever names the author chose. */
    if (dot && strcmp(dot + 1, param->name) == 0)
        return true;
    return ends_with_words((struct p4_name){param->name, strlen(param->name)}, word) ||
           ends_with_words((struct p4_name){param->spec_name, strlen(param->spec_name)}, word) ||
           ends_with_words(p4_name_without_number(param->name), word);
}

const struct p4_param *p4_param_find(const struct p4_param *params, uint32_t count,
                                     const char *word, const char *what, struct error *error)
{
    const struct p4_param *found = NULL;

    for (uint32_t i = 0; i < count; i++)
        if (strcmp(params[i].name, word) == 0 || strcmp(params[i].spec_name, word) == 0)
            return &params[i];
    for (uint32_t i = 0; i < count; i++) {
        if (!may_mean(&params[i], word))
            continue;
        if (found) {
            error_format(error, STATUS_BAD_INPUT, "'%s' could be %s or %s", P4_EXCERPT(word),
                         found->name, params[i].name);
            return NULL;
        }
        found = &params[i];
    }
    if (found)
        return found;
    error_format(error, STATUS_BAD_INPUT, "%s '%s'; it has %s", what, P4_EXCERPT(word),
                 count ? "" : "none");
    for (uint32_t i = 0; i < count; i++)
        p4_list_append(error, i, count, params[i].name);
    return NULL;
}

void p4_list_append(struct error *error, uint32_t index, uint32_t count, const char *name)
{
    if (index < MOST_LISTED)
        error_append(error, "%s%s", !index ? "" : index + 1 == count ? " and " : ", ", name);
    else if (index == MOST_LISTED)
        error_append(error, " and %u more", count - index);
}

const char *p4_excerpt(const char *word, char excerpt[P4_EXCERPT_BYTES])
{
    size_t length = 0;

    for (; word[length] && length < P4_EXCERPT_BYTES - sizeof("..."); length++)
        excerpt[length] = word[length] >= ' ' && word[length] <= '~' ? word[length] : '?';
    snprintf(excerpt + length, sizeof("..."), "%s", word[length] ? "..." : "");
    return excerpt;
}
