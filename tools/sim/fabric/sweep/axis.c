#include "tools/sim/fabric/sweep/axis.h"

#include <stdlib.h>
#include <string.h>
#include <strings.h>

#include "control/config/text.h"
#include "tools/sim/words.h"

#define MAX_AXIS_BYTES 16384

/* With one space between words, so that two spellings of an axis are seen to be one. */
static bool take_name(struct sweep_axis *axis, char *words, struct error *error)
{
    static const char *const about_sweep[] = {"sweep ", "variant ", "result "};

    for (const char *word; (word = strsep(&words, BLANKS));)
        if (word[0] && !words_append(&axis->name, word, error))
            return false;

    const char *gap = axis->name ? strrchr(axis->name, ' ') : NULL;

    if (!gap)
        return REFUSE(error, "it must start with a section and a key, as in 'fabric spines=4,8'");
    axis->key = gap + 1;
    for (size_t index = 0; index < COUNT_OF(about_sweep); index++)
        if (strncasecmp(axis->name, about_sweep[index], strlen(about_sweep[index])) == 0)
            return REFUSE(error, "that section describes the sweep, and not one of its runs");
    return strcasecmp(axis->name, "fabric seed") != 0 || REFUSE(error, "--seeds varies the seed");
}

static bool add_value(struct sweep_axis *axis, char *typed, struct error *error)
{
    if (!is_quote(typed[0]) && strchr(typed, '='))
        return REFUSE(error, "it varies one key; give another --vary, or write a [variant] for "
                             "keys that change together");
    if (json_array_append_new(axis->settings, json_sprintf("%s=%s", axis->name, typed)) != 0)
        return FAIL_NO_MEMORY(error);

    const char *value = text_unquote(typed);

    if (!value[0])
        return REFUSE(error, "a value is empty");
    for (size_t index = 0; index < json_array_size(axis->values); index++)
        if (strcmp(json_string_value(json_array_get(axis->values, index)), value) == 0)
            return REFUSE(error, "'%s' is listed twice", EXCERPT(value));
    return json_array_append_new(axis->values, json_string(value)) == 0 || FAIL_NO_MEMORY(error);
}

static bool take_values(struct sweep_axis *axis, char *rest, struct error *error)
{
    for (bool has_more = true; has_more;) {
        char *start = rest + strspn(rest, BLANKS);
        char *closing = is_quote(*start) ? strchr(start + 1, *start) : NULL;
        char *end = closing ? closing + 1 + strspn(closing + 1, BLANKS) : strchrnul(start, ',');

        if (is_quote(*start) && !closing)
            return REFUSE(error, "a quote is not closed");
        if (*end && *end != ',')
            return REFUSE(error, "expected a comma after the closing quote");
        has_more = *end == ',';
        *end = '\0';
        if (!add_value(axis, text_trim(start), error))
            return false;
        rest = end + 1;
    }
    return true;
}

static bool take_all(struct sweep_axis *axis, char *text, struct error *error)
{
    char *equals = strchr(text, '=');

    if (!equals)
        return REFUSE(error, "expected SECTION KEY=VALUE,VALUE..., as in 'fabric spines=4,8'");
    *equals = '\0';
    return take_name(axis, text, error) && take_values(axis, equals + 1, error);
}

bool sweep_axis_parse(struct sweep_axis *axis, const char *text, struct error *error)
{
    *axis = (struct sweep_axis){.values = json_array(), .settings = json_array()};
    if (strlen(text) > MAX_AXIS_BYTES)
        return REFUSE(error, "--vary: it may be at most %d bytes long", MAX_AXIS_BYTES);
    if (!text_check_printable(text, error)) {
        error_prepend(error, "--vary: ");
        return false;
    }

    char *copy = strdup(text);
    bool parsed = copy ? take_all(axis, copy, error) : FAIL_NO_MEMORY(error);

    if (!parsed)
        error_prepend(error, "--vary '%s': ", EXCERPT(text));
    free(copy);
    return parsed;
}

void sweep_axis_free(struct sweep_axis *axis)
{
    free(axis->name);
    json_decref(axis->values);
    json_decref(axis->settings);
}
