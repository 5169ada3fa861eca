#include "control/events/cells.h"

#include <string.h>
#include <time.h>

#include "pipeline/infiniband/format.h"

#define NS_PER_US 1000
#define NS_PER_MS 1000000
#define NS_PER_S 1000000000

static void write_time_of_day(const json_t *unix_time_ns, char text[CELL_BYTES])
{
    json_int_t ns = json_integer_value(unix_time_ns);
    time_t seconds = ns / NS_PER_S;
    struct tm local;

    if (localtime_r(&seconds, &local))
        snprintf(text, CELL_BYTES, "%02d:%02d:%02d.%03d", local.tm_hour, local.tm_min, local.tm_sec,
                 (int)(ns % NS_PER_S / NS_PER_MS));
}

static void write_moment(const json_t *unix_time_ns, char text[CELL_BYTES])
{
    json_int_t ns = json_integer_value(unix_time_ns);
    time_t seconds = ns / NS_PER_S, now = time(NULL);
    struct tm local, today;

    if (!localtime_r(&seconds, &local) || !localtime_r(&now, &today))
        return;

    size_t length = local.tm_year == today.tm_year && local.tm_yday == today.tm_yday
                        ? strftime(text, CELL_BYTES, "%T", &local)
                        : strftime(text, CELL_BYTES, "%F %T", &local);

    snprintf(text + length, CELL_BYTES - length, ".%06d", (int)(ns % NS_PER_S / NS_PER_US));
}

static void write_hex(const json_t *value, char text[CELL_BYTES])
{
    snprintf(text, CELL_BYTES, "0x%04x", (unsigned)json_integer_value(value));
}

static void write_lid(const json_t *value, char text[CELL_BYTES])
{
    (json_integer_value(value) < FIRST_MULTICAST_LID ? as_count.write : write_hex)(value, text);
}

/* The LID, or the IP address and port, or else the MAC. */
static void write_endpoint(const json_t *row, const char *const keys[4], char text[CELL_BYTES])
{
    const json_t *lid = json_object_get(row, keys[0]), *ip = json_object_get(row, keys[1]);
    const json_t *port = json_object_get(row, keys[2]);
    const char *address = json_string_value(ip ? ip : json_object_get(row, keys[3]));

    if (lid)
        write_lid(lid, text);
    else if (address && port)
        snprintf(text, CELL_BYTES, strchr(address, ':') ? "[%s]:%d" : "%s:%d", address,
                 (int)json_integer_value(port));
    else if (address)
        snprintf(text, CELL_BYTES, "%s", address);
    else if (json_is_true(json_object_get(row, "other_flows")))
        snprintf(text, CELL_BYTES, "(others)");
}

static void write_source(const json_t *row, char text[CELL_BYTES])
{
    static const char *const keys[] = {"slid", "source_ip", "source_port", "source_mac"};

    write_endpoint(row, keys, text);
}

static void write_destination(const json_t *row, char text[CELL_BYTES])
{
    static const char *const keys[] = {"dlid", "destination_ip", "destination_port",
                                       "destination_mac"};

    write_endpoint(row, keys, text);
}

static void write_detail(const json_t *value, char text[CELL_BYTES])
{
    if (json_string_length(value))
        as_text.write(value, text);
}

const struct cell_type as_time_of_day = {.write = write_time_of_day};
const struct cell_type as_moment = {.write = write_moment};
const struct cell_type as_source = {.write = write_source};
const struct cell_type as_destination = {.write = write_destination};
const struct cell_type as_hex_word = {write_hex, .align_right = true};
const struct cell_type as_lid_number = {write_lid, .align_right = true};
const struct cell_type as_detail = {.write = write_detail};
