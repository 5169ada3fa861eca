/* The names of [p4 table] and [p4 entry]. What they mean is only known once the program is read. */
#include <stdio.h>
#include <string.h>

#include "control/config/names.h"
#include "control/config/text.h"

/* What a header or a setting could not hold when it is written out again. */
#define RESERVED "[]=;#\"'"

static bool append_words(char name[MAX_P4_NAME_BYTES], const char *text, struct error *error)
{
    size_t length = strlen(name);

    for (text += strspn(text, BLANKS); *text; text += strspn(text, BLANKS)) {
        if (length)
            name[length++] = ' ';
        for (; *text && !is_blank(*text); text++) {
            if (strchr(RESERVED, *text) || (*text & 0x80))
                return REFUSE(error, "a name or a key is ASCII, with none of %s", RESERVED);
            if (length >= MAX_P4_NAME_BYTES - 2)
                return REFUSE(error, "a name and its key may be at most %d bytes long",
                              MAX_P4_NAME_BYTES - 2);
            name[length++] = *text;
        }
    }
    name[length] = '\0';
    return true;
}

static bool expand_words(const char *const *words, size_t count, const struct name_sink *sink,
                         struct error *error)
{
    char name[MAX_P4_NAME_BYTES];

    name[0] = '\0';
    for (size_t index = 0; index < count; index++) {
        if (!words[index][strspn(words[index], BLANKS)])
            return REFUSE(error, "a name cannot be empty");
        if (!append_words(name, words[index], error))
            return false;
    }
    return sink->take(sink->context, name, error);
}

const struct name_syntax named_by_p4_object = {expand_words, .min_words = 1, .max_words = 1};
const struct name_syntax named_by_p4_key = {expand_words, 2, 2, .ends_with_text = true};
