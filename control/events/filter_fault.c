#include "control/events/filter_fault.h"

#include <stdio.h>
#include <string.h>

#include "control/config/text.h"
#include "control/events/frame_filter.h"

#define WORD_CHARACTERS LETTERS DIGITS "_.:-\\"
#define SIGN_CHARACTERS "<>=!&|"
#define MAX_OPEN_BRACKETS 32

static size_t token_end(const char *text, size_t at)
{
    size_t length = strspn(text + at, WORD_CHARACTERS);

    if (!length)
        length = strspn(text + at, SIGN_CHARACTERS);
    return at + (length ? length : 1);
}

static void find_closers(const char *text, size_t length, char closers[MAX_OPEN_BRACKETS + 1])
{
    char open[MAX_OPEN_BRACKETS];
    size_t count = 0;

    for (size_t at = 0; at < length; at++) {
        if ((text[at] == '(' || text[at] == '[') && count < MAX_OPEN_BRACKETS)
            open[count++] = text[at] == '(' ? ')' : ']';
        else if ((text[at] == ')' || text[at] == ']') && count)
            count--;
    }
    for (size_t index = 0; index < count; index++)
        closers[index] = open[count - 1 - index];
    closers[count] = '\0';
}

/* Whether some ending makes a filter of the first `length` bytes. */
static bool can_be_completed(const char *text, size_t length, bool is_infiniband,
                             filter_test *compiles)
{
    static const char *const endings[] = {
        "",    "1",     "len > 1", "10.0.0.1", "2:0:0:0:0:1", "::1",
        "> 1", "1 > 1", "[0] > 1", "32",       "1-2",
    };
    char closers[MAX_OPEN_BRACKETS + 1];
    char whole[MAX_FILTER_BYTES + 2 * MAX_OPEN_BRACKETS];

    find_closers(text, length, closers);
    for (size_t index = 0; index < 2 * COUNT_OF(endings); index++) {
        snprintf(whole, sizeof(whole), "%.*s %s%s%s", (int)length, text, endings[index / 2],
                 closers, index % 2 ? " > 1" : "");
        if (compiles(whole, is_infiniband))
            return true;
    }
    return false;
}

size_t filter_find_fault(const char *text, bool is_infiniband, filter_test *compiles)
{
    enum {
        TOKENS_PAST = 4 /* in which a beginning with no known ending may turn out sound */
    };
    size_t sound_end = 0;
    unsigned unsound = 0;

    for (size_t at = strspn(text, BLANKS); text[at] && unsound < TOKENS_PAST;
         at += strspn(text + at, BLANKS)) {
        at = token_end(text, at);
        unsound = can_be_completed(text, at, is_infiniband, compiles) ? 0 : unsound + 1;
        sound_end = unsound ? sound_end : at;
    }
    return sound_end + strspn(text + sound_end, BLANKS);
}
