/* Converts names, and keeps those that the program registers. */
#include "injector/timeline/names.h"

#include <stdatomic.h>
#include <uthash.h>

#include "common/cleanup.h"
#include "injector/diagnostics.h"
#include "injector/forks.h"
#include "injector/threads.h"

enum {
    MOST_KEPT_BYTES = 16 << 20,
    LAST_CODE_POINT = 0x10ffff,
    REPLACEMENT_CHARACTER = 0xfffd,
};

struct kept_name {
    UT_hash_handle hh;
    char text[];
};

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static struct kept_name *kept_names;
static size_t kept_bytes;
static _Atomic uint64_t lost_count;

const char *name_from_bytes(const char *text, struct name *out)
{
    if (!text)
        return NULL;
    *(char *)mempcpy(out->text, text, strnlen(text, RANGE_NAME_MAX_BYTES)) = '\0';
    return out->text;
}

/* Not wcstombs, which goes by the program's locale. */
const char *name_from_wide(const wchar_t *text, struct name *out)
{
    static const uint8_t LEAD_BITS[] = { 0, 0xc0, 0xe0, 0xf0 };
    if (!text)
        return NULL;
    size_t size = 0;
    for (; *text; text++) {
        uint32_t point = (uint32_t)*text > LAST_CODE_POINT ? REPLACEMENT_CHARACTER : *text;
        int trailing = (point >= 0x80) + (point >= 0x800) + (point >= 0x10000);
        if (size + trailing >= RANGE_NAME_MAX_BYTES)
            break;
        out->text[size++] = (char)(LEAD_BITS[trailing] | point >> 6 * trailing);
        while (trailing--)
            out->text[size++] = (char)(0x80 | (point >> 6 * trailing & 0x3f));
    }
    out->text[size] = '\0';
    return out->text;
}

static const struct kept_name *find_or_add(const char *text)
{
    HOLD(&lock);
    struct kept_name *name;
    size_t length = strlen(text), bytes = sizeof *name + length + 1;
    HASH_FIND(hh, kept_names, text, length, name);
    if (name || kept_bytes + bytes > MOST_KEPT_BYTES || !(name = malloc(bytes)))
        return name;
    memcpy(name->text, text, length + 1);
    HASH_ADD(hh, kept_names, text, length, name);
    kept_bytes += bytes;
    if (!name->hh.tbl)
        free(TAKE(name));
    return name;
}

const char *names_keep(const char *text)
{
    if (!text)
        return NULL;
    const struct kept_name *name = find_or_add(text);
    lost_count += !name;
    return name ? name->text : "";
}

void names_report_losses(void)
{
    diagnostics_add(DIAGNOSTIC(WARNING, .cause = "range_names_lost", .count = atomic_exchange(&lost_count, 0)),
                    "registered NVTX names are stored as empty, because only %d MiB of them are kept",
                    MOST_KEPT_BYTES >> 20);
}

/* The names themselves stay where they are, for the program has their addresses. */
static void renew_in_child(void)
{
    if (!forks_renew_mutex(&lock))
        kept_names = NULL;
}

__attribute__((constructor)) static void watch_forks(void)
{
    pthread_atfork(NULL, NULL, renew_in_child);
}
