/* Writes markup in which no text from a user can become markup, and figures as people read them. */
#pragma once

#include <inttypes.h>
#include <stdio.h>

/*
 * As fprintf, but each %s is escaped, for text or a quoted attribute; what is not printable UTF-8
 * becomes U+FFFD. It knows %s, %d, %u, %lu, %zu, %.Nf and %%. Errors stay in the stream.
 */
__attribute__((format(printf, 2, 3))) void html(FILE *out, const char *format, ...);

/* The bytes of the printable UTF-8 character that `text` starts with, or 0 if it has none. */
size_t printable_bytes(const char *text);

#define REPLACEMENT_CHARACTER "\xef\xbf\xbd"

/* Returned whole, so that a call can stand among arguments. It lasts until the statement ends. */
struct words {
    char text[256];
};

__attribute__((format(printf, 1, 2))) struct words words_of(const char *format, ...);
struct words words_of_count(uint64_t count);                     /* 1,234 */
struct words words_of_things(uint64_t count, const char *thing); /* 1 packet, 2 packets */
struct words words_of_size(uint64_t bytes);                      /* 1.50 KiB */
struct words words_of_time(double ns);                           /* 33.5 µs, 2.00 h */
struct words words_of_rate(double bps);                          /* 100 Gb/s */
struct words words_of_share(double part, double whole); /* 12%; 0% and 100% only if exactly so */
struct words words_shortened(const char *text, size_t characters);

#define WORDS(...) words_of(__VA_ARGS__).text
#define COUNT(count) words_of_count(count).text
#define THINGS(count, thing) words_of_things(count, thing).text
#define SIZE(bytes) words_of_size(bytes).text
#define TIME(ns) words_of_time((double)(ns)).text
#define RATE(bps) words_of_rate((double)(bps)).text
#define SHARE(part, whole) words_of_share((double)(part), (double)(whole)).text
