#include "p4/tables/value.h"

#include <arpa/inet.h>
#include <inttypes.h>
#include <string.h>

#include "p4/tables/names.h"
#include "pipeline/base/address.h"

#define DIGITS "0123456789"

enum reading {
    READ_WELL,
    READ_TOO_LARGE, /* the low bytes have been stored */
    READ_OCTAL,
    READ_NONSENSE,
};

static int hex_digit(char c)
{
    if (c >= '0' && c <= '9')
        return c - '0';
    c |= 'a' - 'A';
    return c >= 'a' && c <= 'f' ? c - 'a' + 10 : -1;
}

static enum reading read_hex(const char *digits, uint8_t *value, uint32_t bytes)
{
    enum reading reading = *digits ? READ_WELL : READ_NONSENSE;
    size_t count = strlen(digits);

    memset(value, 0, bytes);
    for (size_t place = 0; place < count; place++) {
        char c = digits[count - 1 - place];
        int digit = c < '0' ? -1 : hex_digit(c);

        if (digit < 0)
            return READ_NONSENSE;
        if (place / 2 < bytes)
            value[bytes - 1 - place / 2] |= digit << (place % 2 * 4);
        else if (digit)
            reading = READ_TOO_LARGE;
    }
    return reading;
}

static enum reading read_digits(const char *digits, unsigned base, uint8_t *value, uint32_t bytes)
{
    enum reading reading = *digits ? READ_WELL : READ_NONSENSE;

    memset(value, 0, bytes);
    for (; *digits; digits++) {
        unsigned carry = (unsigned)(*digits - '0');

        if (carry >= base)
            return READ_NONSENSE;
        for (uint32_t i = bytes; i--; carry >>= 8) {
            carry += value[i] * base;
            value[i] = (uint8_t)carry;
        }
        if (carry)
            reading = READ_TOO_LARGE;
    }
    return reading;
}

static enum reading read_number(const char *word, uint8_t *value, uint32_t bytes)
{
    if (word[0] == '0' && (word[1] == 'x' || word[1] == 'X'))
        return read_hex(word + 2, value, bytes);
    /* DPDK writes a wide field as all its hex digits, with no 0x. */
    if (bytes > 8 && strlen(word) == 2 * (size_t)bytes)
        return read_hex(word, value, bytes);
    if (word[0] == '0' && word[1] == 'b')
        return read_digits(word + 2, 2, value, bytes);

    enum reading reading = read_digits(word, 10, value, bytes);

    if (word[0] == '0' && reading != READ_NONSENSE && strlen(word + strspn(word, "0")) > 1)
        return READ_OCTAL;
    return reading;
}

static bool read_mac(const char *word, uint8_t *value)
{
    char joint = strchr(word, ':') ? ':' : '-';

    for (unsigned i = 0; i < MAC_BYTES; i++) {
        unsigned count = 0;

        for (value[i] = 0; count < 2 && *word >= '0' && hex_digit(*word) >= 0; count++)
            value[i] = (uint8_t)(value[i] << 4 | hex_digit(*word++));
        if (!count || *word++ != (i + 1 < MAC_BYTES ? joint : '\0'))
            return false;
    }
    return true;
}

/* Returns how many bytes the address has, or 0 if it is none. */
static uint32_t read_address(const char *word, uint8_t address[16])
{
    if (!strpbrk(word, ":-"))
        return strchr(word, '.') && inet_pton(AF_INET, word, address) == 1 ? 4 : 0;
    if (read_mac(word, address))
        return MAC_BYTES;
    return inet_pton(AF_INET6, word, address) == 1 ? 16 : 0;
}

static const char *address_name(uint32_t bytes)
{
    return bytes == 4           ? "an IPv4 address"
           : bytes == MAC_BYTES ? "a MAC address"
           : bytes == 16        ? "an IPv6 address"
                                : NULL;
}

static bool refuse_reading(const struct p4_param *param, const char *word, enum reading reading,
                           struct error *error)
{
    const char *address = address_name(param->bytes);

    error_format(error, STATUS_BAD_INPUT, "%s: '%s' ", param->name, P4_EXCERPT(word));
    if (reading == READ_OCTAL) {
        error_append(error, "would be octal to DPDK; leave out the leading 0, or write it in hex");
    } else if (reading == READ_NONSENSE) {
        error_append(error, "is not a number in decimal or after 0x%s%s", address ? ", or " : "",
                     address ? address : "");
    } else {
        error_append(error, "does not fit in %u bits", 8 * param->bytes);
        if (param->bytes <= 8)
            error_append(error, "; the most is %" PRIu64, UINT64_MAX >> (64 - 8 * param->bytes));
    }
    return false;
}

/*
 * An address may stand in a wider field, at its low end, as p4c widens some. `width` gets the bytes
 * of the address, or 0 for a number.
 */
static bool parse_value(const struct p4_param *param, const char *word, uint8_t *value,
                        uint32_t *width, struct error *error)
{
    uint8_t address[16];

    *width = read_address(word, address);
    if (*width > param->bytes)
        return P4_REFUSE(error, "%s: '%s' is %s, which does not fit in %u bits", param->name, word,
                         address_name(*width), 8 * param->bytes);
    if (*width && *width != param->bytes && address_name(param->bytes))
        return P4_REFUSE(error, "%s: '%s' is %s, but %u bits take %s or a number", param->name,
                         word, address_name(*width), 8 * param->bytes, address_name(param->bytes));
    if (*width) {
        memset(value, 0, param->bytes - *width);
        memcpy(value + param->bytes - *width, address, *width);
        return true;
    }

    const char *digits = strcmp(word, "true") == 0 ? "1" : strcmp(word, "false") == 0 ? "0" : word;
    enum reading reading = read_number(digits, value, param->bytes);

    return reading == READ_WELL || refuse_reading(param, word, reading, error);
}

bool p4_value_parse(const struct p4_param *param, const char *word, uint8_t *value,
                    struct error *error)
{
    uint32_t width;

    return parse_value(param, word, value, &width, error);
}

bool p4_number_parse(const char *what, const char *word, uint64_t most, uint64_t *number,
                     struct error *error)
{
    uint8_t value[8];
    enum reading reading = read_number(word, value, sizeof(value));

    *number = load_be64(value);
    if (reading == READ_OCTAL)
        return refuse_reading(&(struct p4_param){.name = what}, word, reading, error);
    if (reading != READ_WELL || *number > most)
        return P4_REFUSE(error, "%s: '%s' is not a number from 0 to %" PRIu64, what,
                         P4_EXCERPT(word), most);
    return true;
}

bool p4_cell_value_parse(const char *word, uint64_t *value, struct error *error)
{
    uint8_t bytes[8];
    const struct p4_param cell = {.name = "value", .bytes = sizeof(bytes)};

    if (!p4_value_parse(&cell, word, bytes, error))
        return false;
    *value = load_be64(bytes);
    return true;
}

int p4_prefix_length(const uint8_t *mask, uint32_t bytes)
{
    uint32_t whole = 0;

    while (whole < bytes && mask[whole] == 0xff)
        whole++;
    if (whole == bytes)
        return (int)(8 * bytes);

    unsigned zeros = (uint8_t)~mask[whole];

    if (zeros & (zeros + 1))
        return -1;
    for (uint32_t i = whole + 1; i < bytes; i++)
        if (mask[i])
            return -1;
    return (int)(8 * whole + 8) - __builtin_popcount(zeros);
}

static void make_prefix(uint8_t *mask, uint32_t bytes, uint32_t length)
{
    memset(mask, 0, bytes);
    memset(mask, 0xff, length / 8);
    if (length % 8)
        mask[length / 8] = (uint8_t)(0xff00 >> length % 8);
}

static bool check_network(const struct p4_param *param, const char *word, const char *length,
                          const uint8_t *value, const uint8_t *mask, struct error *error)
{
    uint8_t network[P4_MAX_FIXED_BYTES] = {0};
    char text[P4_VALUE_TEXT_BYTES(P4_MAX_FIXED_BYTES)];

    for (uint32_t i = 0; i < param->bytes; i++)
        network[i] = value[i] & mask[i];
    if (memcmp(network, value, param->bytes) == 0)
        return true;
    p4_match_format(param, network, mask, text);
    return P4_REFUSE(error, "%s: '%s/%s' has bits set past its prefix; the network is %s",
                     param->name, P4_EXCERPT(word), length, text);
}

static bool parse_mask(const struct p4_param *param, const char *word, uint8_t *mask,
                       struct error *error)
{
    uint32_t width;

    /* DPDK's files have masks of 64 ones for fields of any width. */
    if (word[0] == '0' && word[1] == 'x' && !word[2 + strspn(word + 2, "fF")] &&
        read_hex(word + 2, mask, param->bytes) != READ_NONSENSE)
        return true;
    if (!parse_value(param, word, mask, &width, error))
        return false;
    if (width)
        memset(mask, 0xff, param->bytes - width);
    return true;
}

bool p4_match_parse(const struct p4_param *param, char *word, uint8_t *value, uint8_t *mask,
                    struct error *error)
{
    char *cut = strpbrk(word, "/&");
    bool may_be_length = cut && *cut == '/';
    uint32_t width;

    if ((word[0] == '*' || word[0] == '_') && !word[1]) {
        memset(value, 0, param->bytes);
        memset(mask, 0, param->bytes);
        return true;
    }
    if (!may_be_length && (!cut || strncmp(cut, "&&&", 3) != 0)) {
        memset(mask, 0xff, param->bytes);
        return parse_value(param, word, value, &width, error);
    }

    const char *rest = cut + (may_be_length ? 1 : 3);
    size_t digit_count = strspn(rest, DIGITS);

    *cut = '\0';
    if (!parse_value(param, word, value, &width, error))
        return false;
    if (!may_be_length || !digit_count || rest[digit_count] || (!width && param->match != P4_LPM))
        return parse_mask(param, rest, mask, error);

    uint32_t most = 8 * (width ? width : param->bytes);
    uint64_t length;

    if (p4_number_parse("length", rest, most, &length, error)) {
        make_prefix(mask, param->bytes, 8 * param->bytes - most + (uint32_t)length);
        return check_network(param, word, rest, value, mask, error);
    }
    /* No mask of a prefix is as small as the field's width, so a decimal one is plain too. */
    if (!width && read_number(rest, mask, param->bytes) == READ_WELL &&
        p4_prefix_length(mask, param->bytes) >= 0)
        return true;
    return P4_REFUSE(error, "%s: '%s' is not a prefix length from 0 to %u", param->name,
                     P4_EXCERPT(rest), most);
}

char *p4_decimal_format(uint64_t number, char *text)
{
    char digits[20];
    unsigned count = 0;

    do
        digits[count++] = (char)('0' + number % 10);
    while (number /= 10);
    while (count)
        *text++ = digits[--count];
    *text = '\0';
    return text;
}

static char *format_bytes(const uint8_t *value, uint32_t bytes, char joint, char *text)
{
    for (uint32_t i = 0; i < bytes; i++) {
        if (i && joint)
            *text++ = joint;
        *text++ = "0123456789abcdef"[value[i] >> 4];
        *text++ = "0123456789abcdef"[value[i] & 15];
    }
    *text = '\0';
    return text;
}

static char *format_as(enum p4_notation notation, const uint8_t *value, uint32_t bytes, char *text)
{
    uint64_t number = 0;

    switch (notation) {
    case P4_NOTATION_MAC:
        return format_bytes(value, bytes, ':', text);
    case P4_NOTATION_IPV4:
        for (unsigned i = 0; i < 3; i++) {
            text = p4_decimal_format(value[i], text);
            *text++ = '.';
        }
        return p4_decimal_format(value[3], text);
    case P4_NOTATION_IPV6:
        if (inet_ntop(AF_INET6, value, text, INET6_ADDRSTRLEN))
            return text + strlen(text);
        break;
    case P4_NOTATION_DECIMAL:
        for (uint32_t i = 0; i < bytes; i++)
            number = number << 8 | value[i];
        return p4_decimal_format(number, text);
    case P4_NOTATION_HEX:
        break;
    }
    return format_bytes(value, bytes, 0, stpcpy(text, "0x"));
}

char *p4_value_format(const struct p4_param *param, const uint8_t *value, char *text)
{
    return format_as(param->notation, value, param->bytes, text);
}

char *p4_match_format(const struct p4_param *param, const uint8_t *value, const uint8_t *mask,
                      char *text)
{
    int length = p4_prefix_length(mask, param->bytes);
    bool is_lpm = param->match == P4_LPM;
    enum p4_notation notation =
        param->notation == P4_NOTATION_DECIMAL ? P4_NOTATION_HEX : param->notation;

    if (!is_lpm && length == (int)(8 * param->bytes))
        return p4_value_format(param, value, text);
    if (!is_lpm && !length)
        return stpcpy(text, "*");
    text = format_as(notation, value, param->bytes, text);
    *text++ = '/';
    if (length >= 0 && (is_lpm || notation != P4_NOTATION_HEX))
        return p4_decimal_format((uint64_t)length, text);
    return format_as(notation, mask, param->bytes, text);
}

void p4_argument_convert(const struct p4_param *param, const uint8_t *from, uint8_t *to)
{
    bool turns = param->bytes <= 8 && __BYTE_ORDER__ == __ORDER_LITTLE_ENDIAN__;

    for (uint32_t i = 0; i < param->bytes; i++)
        to[i] = from[turns ? param->bytes - 1 - i : i];
}
