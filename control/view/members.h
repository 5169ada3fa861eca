/* Reading the members of JSON that we built. One that is missing, or of another type, is empty. */
#pragma once

#include <jansson.h>

static inline json_int_t member_number(const json_t *object, const char *key)
{
    return json_integer_value(json_object_get(object, key));
}

static inline const char *member_text(const json_t *object, const char *key)
{
    const char *text = json_string_value(json_object_get(object, key));

    return text ? text : "";
}
