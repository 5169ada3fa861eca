/* From bytes to lines of words, with their braces paired. */
#include <ctype.h>
#include <stdlib.h>

#include "p4/spec/reader.h"

#define BYTE_ORDER_MARK "\xef\xbb\xbf"
#define BLANKS " \t\v\f"
#define MAX_DEPTH 2 /* a table, and its key */

static bool check_word(struct spec_reader *reader, const char *word, uint32_t number)
{
    for (const char *at = word; *at; at++) {
        if (*at < '!' || *at > '~')
            return REFUSE(reader, number, "the byte 0x%02x is not allowed outside a comment",
                          (uint8_t)*at);
    }
    if (strlen(word) > P4_MAX_WORD_BYTES)
        return REFUSE(reader, number, "\"%.40s...\" is longer than %u characters", word,
                      P4_MAX_WORD_BYTES);
    return true;
}

static bool split_line(struct spec_reader *reader, char *text, struct spec_line *line)
{
    char *rest;

    text[strcspn(text, ";")] = '\0'; /* p4c puts no space before these comments */
    for (char *word = strtok_r(text, BLANKS, &rest); word; word = strtok_r(NULL, BLANKS, &rest)) {
        if (word[0] == '#' || spec_has_prefix(word, "//"))
            break;
        if (!check_word(reader, word, line->number))
            return false;
        line->words[line->word_count++] = word;
    }
    return true;
}

static bool pair_braces(struct spec_reader *reader)
{
    struct spec_line *open[MAX_DEPTH];
    unsigned depth = 0;

    for (uint32_t i = 0; i < reader->line_count; i++) {
        struct spec_line *line = &reader->lines[i];

        if (spec_word_is(line, 0, "}")) {
            if (!spec_expect(reader, line, "}"))
                return false;
            if (!depth)
                return REFUSE(reader, line->number, "this \"}\" closes nothing");
            open[--depth]->end = line;
        } else if (spec_word_is(line, line->word_count - 1, "{")) {
            if (depth == MAX_DEPTH)
                break;
            open[depth++] = line;
        }
    }
    return !depth || REFUSE(reader, open[0]->number, "this \"{\" is never closed");
}

static bool check_is_spec(struct spec_reader *reader, const char *text, size_t bytes)
{
    const char *zero = memchr(text, '\0', bytes);
    uint32_t number = 1;

    if (!zero)
        return true;
    for (const char *at = text; at < zero; at++)
        number += *at == '\n';
    return REFUSE(reader, number, "a zero byte: a spec is text in ASCII or UTF-8, from p4c-dpdk");
}

static bool split_lines(struct spec_reader *reader)
{
    char **words = reader->words;
    char *at = reader->text;

    if (spec_has_prefix(at, BYTE_ORDER_MARK))
        at += strlen(BYTE_ORDER_MARK);
    do {
        char *end = at + strcspn(at, "\r\n");
        char *next = end + (spec_has_prefix(end, "\r\n") ? 2 : *end != '\0');
        struct spec_line line = {.words = words, .number = ++reader->last_line_number};

        *end = '\0';
        if (!split_line(reader, at, &line))
            return false;
        if (line.word_count)
            reader->lines[reader->line_count++] = line;
        words += line.word_count;
        at = next;
    } while (*at);
    return true;
}

bool spec_split(struct spec_reader *reader, const char *text, size_t bytes)
{
    if (bytes > P4_MAX_SPEC_BYTES)
        return FAIL(reader->error, STATUS_BAD_INPUT, "%s: %zu bytes, but a spec has at most %u MiB",
                    reader->spec->file, bytes, P4_MAX_SPEC_BYTES >> 20);
    if (!bytes)
        text = "";
    if (!check_is_spec(reader, text, bytes))
        return false;

    /* A word takes two bytes, with what ends it. */
    reader->text = strndup(text, bytes);
    reader->words = calloc(bytes / 2 + 1, sizeof(*reader->words));
    reader->lines = calloc(bytes / 2 + 1, sizeof(*reader->lines));
    if (!reader->text || !reader->words || !reader->lines)
        return FAIL_NO_MEMORY(reader->error);
    return split_lines(reader) && pair_braces(reader);
}

bool spec_line_matches(const struct spec_line *line, const char *form)
{
    uint32_t index = 0;

    for (; *form; index++) {
        size_t length = strcspn(form, " ");

        if (index == line->word_count)
            return false;

        const char *word = line->words[index];

        if (isupper((unsigned char)*form)
                ? !strcmp(word, "{")
                : strlen(word) != length || strncmp(word, form, length) != 0)
            return false;
        form += length + (form[length] == ' ');
    }
    return index == line->word_count;
}

bool spec_expect(struct spec_reader *reader, const struct spec_line *line, const char *form)
{
    return spec_line_matches(line, form) || REFUSE(reader, line->number, "expected \"%s\"", form);
}

/* As DPDK's strtoull does, takes octal and a minus sign too. */
bool spec_parse_number(const char *word, p4_number *number)
{
    bool negative = *word == '-';
    unsigned base = 10;

    word += negative;
    if (word[0] == '0' && tolower((unsigned char)word[1]) == 'x') {
        base = 16;
        word += 2;
    } else if (word[0] == '0') {
        base = 8;
    }
    *number = 0;
    do {
        int letter = tolower((unsigned char)*word);
        unsigned digit = isdigit(letter) ? letter - '0' : letter - 'a' + 10;

        if (!isxdigit(letter) || digit >= base || *number > (~(p4_number)0 - digit) / base)
            return false;
        *number = *number * base + digit;
    } while (*++word);
    if (negative)
        *number = (uint64_t)(0 - *number);
    return true;
}

bool spec_read_count(struct spec_reader *reader, const struct spec_line *line, uint32_t index,
                     uint32_t least, uint32_t most, uint32_t *count)
{
    p4_number number;

    if (!spec_parse_number(line->words[index], &number) || number < least || number > most)
        return REFUSE(reader, line->number, "%s: expected a number from %u to %u",
                      line->words[index], least, most);
    *count = (uint32_t)number;
    return true;
}
