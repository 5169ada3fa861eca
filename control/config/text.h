/* Small jobs on what people typed: reading, trimming, splitting lists and quoting it back. */
#pragma once

#include <stddef.h>
#include <stdint.h>

#include "pipeline/base/error.h"

#define REFUSE(error, ...) FAIL(error, STATUS_BAD_INPUT, __VA_ARGS__)
#define COUNT_OF(array) (sizeof(array) / sizeof((array)[0]))

#define BYTE_ORDER_MARK "\xef\xbb\xbf"
#define NO_BREAK_SPACE "\xc2\xa0"
#define BLANKS " \t"
#define DIGITS "0123456789"
#define HEX_DIGITS DIGITS "abcdefABCDEF"
#define LETTERS "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ"

static inline bool is_blank(char c)
{
    return c == ' ' || c == '\t';
}

/* Text that is pasted from a web page has them, two bytes each. */
static inline bool is_no_break_space(const char *at)
{
    return at[0] == NO_BREAK_SPACE[0] && at[1] == NO_BREAK_SPACE[1];
}

static inline bool is_digit(char c)
{
    return c >= '0' && c <= '9';
}

static inline bool is_quote(char c)
{
    return c == '"' || c == '\'';
}

/* Cuts blanks off the end, and returns the first character that is not one. */
char *text_trim(char *text);
/* Trims, and takes off a pair of quotes that encloses all the rest. */
char *text_unquote(char *text);
/* Refuses control characters other than tab, and anything that is not UTF-8. */
bool text_check_printable(const char *text, struct error *error);

#define EXCERPT_BYTES 100

/* The start of a text of any length, for a message. It lasts to the end of the block. */
#define EXCERPT(text) text_excerpt(text, (char[EXCERPT_BYTES]){""})
const char *text_excerpt(const char *text, char excerpt[EXCERPT_BYTES]);

#define LIST_ITEM_BYTES 128

/* Copies out the item at *rest, trimmed, and steps past its comma; after the last, *rest is NULL.
 */
bool list_take(const char **rest, char item[LIST_ITEM_BYTES], struct error *error);

/* What goes before item `index` of `count` in "a, b or c". */
const char *list_separator(size_t index, size_t count);

/* Its owner frees `bytes`. */
struct text {
    char *bytes;
    size_t length;
};

/*
 * Takes UTF-8 or UTF-16. The result has no byte order mark, ends its lines with \n, and has a zero
 * byte after it and none inside. Whether it is sound UTF-8 is for text_check_printable to say.
 */
bool text_decode(const char *bytes, size_t length, const char *name, struct text *text,
                 struct error *error);

/* The same from a file, or from standard input for "-". Errors start with text_file_name. */
bool text_load(const char *path, uint64_t limit_bytes, struct text *text, struct error *error);
const char *text_file_name(const char *path);

/* A file's bytes as they are. It may stop within a line of over `line_bytes`, which may be endless.
 */
char *text_read_file(const char *path, uint64_t limit_bytes, uint64_t line_bytes, size_t *length,
                     struct error *error);
bool text_check_size(const char *name, uint64_t bytes, uint64_t limit_bytes, struct error *error);
bool text_is_utf16(const char *bytes, size_t length);
