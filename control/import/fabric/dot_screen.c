/* Goes over a DOT file's tokens before libcgraph does, which cannot be stopped in a statement. */
#include <string.h>
#include <strings.h>

#include "control/fabric/spec.h"
#include "control/import/fabric/dot.h"
#include "control/import/fabric/rows.h"

#define MAX_DEPTH 16
#define MAX_SUBGRAPHS 8192
#define MAX_JOINS 1024

struct screen {
    struct import *import;
    struct import_place place;
    char previous; /* the first character of the last token */
    bool in_attributes;
    uint32_t depth;
    uint32_t subgraphs;
    uint32_t edges;
    uint32_t attributes; /* of this statement */
    uint32_t joins;
};

static bool is_word_character(char c)
{
    return c && (c & 0x80 || strchr(LETTERS DIGITS "_.", c));
}

static bool starts_comment(const char *at)
{
    return at[0] == '#' || (at[0] == '/' && (at[1] == '/' || at[1] == '*'));
}

/* NULL for one that never ends. */
static char *end_of_token(char *at)
{
    if (at[0] == '/' && at[1] == '*')
        return (at = strstr(at + 2, "*/")) ? at + 2 : NULL;
    if (starts_comment(at))
        return at + strcspn(at, "\n");
    if (*at == '"') {
        for (at++; *at && *at != '"'; at++)
            at += at[0] == '\\' && at[1];
        return *at ? at + 1 : NULL;
    }
    if (*at == '<') {
        for (size_t depth = 0; *at; at++)
            if ((depth += (size_t)(*at == '<') - (*at == '>')) == 0)
                return at + 1;
        return NULL;
    }
    if (!is_word_character(*at))
        return at + 1 + (at[0] == '-' && (at[1] == '-' || at[1] == '>'));
    while (is_word_character(*at) && !is_no_break_space(at))
        at++;
    return at;
}

static bool blank_out(struct screen *screen, char *at, char *end, const char *detail)
{
    char after = *end;

    *end = '\0';

    bool ok = import_note(screen->import, IMPORT_IGNORED, screen->place, at, "%s", detail);

    *end = after;
    for (; at < end; at++)
        *at = *at == '\n' ? '\n' : ' ';
    return ok;
}

static bool within(struct screen *screen, uint32_t *count, uint32_t most, const char *things)
{
    return ++*count <= most ||
           import_refuse(screen->import, screen->place, "there may be at most %u %s", most, things);
}

static bool refuse_group(struct screen *screen)
{
    return import_refuse(screen->import, screen->place,
                         "a link starts at one node, and not at a list or a group of them");
}

static bool check_mark(struct screen *screen, const char *at, size_t length)
{
    switch (*at) {
    case '{':
        return within(screen, &screen->depth, MAX_DEPTH, "braces inside one another") &&
               within(screen, &screen->subgraphs, MAX_SUBGRAPHS, "subgraphs");
    case '}':
        screen->depth -= screen->depth > 0;
        return true;
    case '[':
        screen->attributes = screen->previous == ']' ? screen->attributes : 0;
        screen->in_attributes = true;
        return true;
    case ']':
        screen->in_attributes = false;
        return true;
    case '=':
        return !screen->in_attributes ||
               within(screen, &screen->attributes, DOT_MAX_ATTRIBUTES, "attributes in a statement");
    case '+':
        return within(screen, &screen->joins, MAX_JOINS, "texts joined by +");
    case '@': /* the library would take it for the end of the file */
        return import_refuse(screen->import, screen->place, "@ needs quotes around it");
    case ',':
        return screen->in_attributes || refuse_group(screen);
    case '-':
        return length == 1 ||
               (screen->previous == '}' ? refuse_group(screen)
                                        : within(screen, &screen->edges, MAX_LINKS, "links"));
    default:
        return true;
    }
}

/* Without quotes, leaf-01 is two nodes, and 100G two words. */
static bool check_word(struct screen *screen, const char *at, const char *end)
{
    size_t length = (size_t)(end - at);
    bool splits = strspn(at, DIGITS ".") < length && (is_digit(at[0]) || memchr(at, '.', length));

    if (!splits && !(end[0] == '-' && is_word_character(end[1])))
        return true;
    while (length < EXCERPT_BYTES && (is_word_character(at[length]) ||
                                      (at[length] == '-' && is_word_character(at[length + 1]))))
        length++;
    return import_refuse(screen->import, screen->place,
                         "%.*s needs quotes around it, or DOT takes it for several words",
                         (int)RTE_MIN(length, (size_t)EXCERPT_BYTES), at);
}

static bool check_token(struct screen *screen, char *at, char *end)
{
    size_t length = (size_t)(end - at);

    if (starts_comment(at))
        return blank_out(screen, at, end, "a comment");
    if (length > DOT_MAX_TEXT_BYTES)
        return import_refuse(screen->import, screen->place,
                             "a name or a value may be at most %d bytes long", DOT_MAX_TEXT_BYTES);
    if (!screen->depth && length == strlen("strict") && strncasecmp(at, "strict", length) == 0)
        return blank_out(screen, at, end, "links side by side are all kept");

    bool ok = is_word_character(*at) ? check_word(screen, at, end) : check_mark(screen, at, length);

    screen->previous = *at;
    return ok;
}

bool dot_screen(struct import *import, char *text, const char *name)
{
    struct screen screen = {.import = import, .place = {name, 1}};

    for (char *at = text; *at;) {
        if (is_no_break_space(at))
            at[0] = at[1] = ' ';

        bool is_space = is_blank(*at) || *at == '\n';
        char *end = is_space ? at + 1 : end_of_token(at);

        if (!end)
            return import_refuse(import, screen.place, "the %s that starts here never ends",
                                 *at == '/' ? "comment" : "text in quotes");
        if (!is_space && !check_token(&screen, at, end))
            return false;
        for (; at < end; at++)
            screen.place.line += *at == '\n';
    }
    return true;
}
