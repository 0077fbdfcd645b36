/* Holds each range from its start to its end. Pushed ones are their thread's own, and need no lock. */
#include "injector/timeline/ranges.h"

#include <stdatomic.h>
#include <sys/syscall.h>
#include <uthash.h>

#include "common/cleanup.h"
#include "injector/forks.h"
#include "injector/threads.h"
#include "injector/timeline/events.h"

enum {
    MOST_OPEN = 1 << 16,
};

struct range {
    Wire__Range wire;
    struct range_ticket ticket;
    uint32_t trace;          /* The last that was told of it. */
    struct range *enclosing; /* Of a pushed one. */
    UT_hash_handle hh;       /* Of a started one. */
    char name[];
};

static _Thread_local struct stack {
    struct range *innermost;
    /* Pushes that found no room, whose pops must not end other ranges. */
    uint64_t lost_depth;
    pid_t thread; /* 0 before the first push. */
} stack;

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static struct range *started;    /* By id, and listed from the oldest. */
static atomic_int started_count; /* For a child that cannot read the table. */
static int dropped_count;        /* By such a child. Each of its traces lacks them. */
static _Atomic uint64_t newest_started_id;
static _Atomic uint64_t last_id;
static atomic_int open_count;
static pthread_key_t thread_end_key;
static bool has_thread_end_key;
static atomic_bool follows_only_in_traces;

void ranges_follow_only_in_traces(void)
{
    follows_only_in_traces = true;
}

static bool is_following(void)
{
    return !follows_only_in_traces || events_trace();
}

/* Returns false if the trace knew of it, or there is none. */
static bool send_once(struct range *range)
{
    uint32_t trace = events_trace();
    if (!trace || range->trace == trace)
        return false;
    range->trace = trace;
    range->ticket = events_open_range(&range->wire);
    return true;
}

static void send_pushed(void)
{
    for (struct range *range = stack.innermost; range && send_once(range);)
        range = range->enclosing;
}

void ranges_send_started(void)
{
    send_pushed();
    for (int i = 0; i < dropped_count; i++)
        events_count_lost(WIRE__EVENT__BODY_RANGE);
    HOLD(&lock);
    for (struct range *range = started; range; range = range->hh.next)
        send_once(range);
}

static struct range *range_open(const char *domain, const char *name, pid_t thread, uint64_t parent_id)
{
    size_t name_bytes = name ? strlen(name) + 1 : 0;
    struct range *range = open_count < MOST_OPEN ? malloc(sizeof *range + name_bytes) : NULL;
    if (!range) {
        events_count_lost(WIRE__EVENT__BODY_RANGE);
        return NULL;
    }
    open_count++;
    *range = (struct range){ .wire = WIRE__RANGE__INIT };
    range->wire.id = ++last_id;
    range->wire.name = name ? memcpy(range->name, name, name_bytes) : NULL;
    range->wire.domain = (char *)domain;
    range->wire.start_ns = clock_epoch_ns();
    SET_UNLESS_ZERO(&range->wire, thread, thread);
    SET_UNLESS_ZERO(&range->wire, parent_id, parent_id);
    send_once(range);
    return range;
}

/* `end_ns` is 0 for a range that will never end. */
static void range_close(struct range *range, int64_t end_ns)
{
    SET_UNLESS_ZERO(&range->wire, end_ns, end_ns);
    events_close_range(&range->wire, range->ticket);
    open_count--;
    free(range);
}

static void abandon_stack(void *unused)
{
    (void)unused;
    while (stack.innermost) {
        struct range *range = stack.innermost;
        stack.innermost = range->enclosing;
        range_close(range, 0);
    }
    stack = (struct stack){ 0 };
}

void ranges_push(const char *domain, const char *name)
{
    /* Inside a range that we follow, this one's pop would otherwise end that. */
    if (!is_following() && !stack.innermost && !stack.lost_depth)
        return;
    if (!stack.thread) {
        stack.thread = syscall(SYS_gettid);
        if (has_thread_end_key)
            pthread_setspecific(thread_end_key, &stack);
    }
    if (stack.lost_depth)
        events_count_lost(WIRE__EVENT__BODY_RANGE);
    struct range *range = stack.lost_depth ? NULL : range_open(domain, name, stack.thread, ranges_current());
    if (!range) {
        stack.lost_depth++;
        return;
    }
    range->enclosing = stack.innermost;
    stack.innermost = range;
}

void ranges_pop(const char *domain)
{
    if (stack.lost_depth) {
        stack.lost_depth--;
        return;
    }
    send_pushed();
    struct range **link = &stack.innermost;
    while (*link && (*link)->wire.domain != domain)
        link = &(*link)->enclosing;
    struct range *range = *link;
    if (!range)
        return;
    *link = range->enclosing;
    range_close(range, clock_epoch_ns());
}

static bool add_started(struct range *range)
{
    HOLD(&lock);
    /* A trace may have begun since it was opened. */
    send_once(range);
    HASH_ADD(hh, started, wire.id, sizeof range->wire.id, range);
    if (!range->hh.tbl)
        return false;
    newest_started_id = range->wire.id;
    started_count++;
    return true;
}

static struct range *take_started(uint64_t id)
{
    HOLD(&lock);
    struct range *range;
    HASH_FIND(hh, started, &id, sizeof id, range);
    if (!range)
        return NULL;
    const struct range *older = range->hh.prev;
    if (!range->hh.next)
        newest_started_id = older ? older->wire.id : 0;
    HASH_DELETE(hh, started, range);
    started_count--;
    return range;
}

uint64_t ranges_start(const char *domain, const char *name)
{
    struct range *range = is_following() ? range_open(domain, name, 0, 0) : NULL;
    if (!range)
        return 0;
    uint64_t id = range->wire.id;
    if (add_started(range))
        return id;
    events_count_lost(WIRE__EVENT__BODY_RANGE);
    range_close(range, 0);
    return 0;
}

void ranges_end(uint64_t id)
{
    struct range *range = id ? take_started(id) : NULL;
    if (range)
        range_close(range, clock_epoch_ns());
}

uint64_t ranges_current(void)
{
    send_pushed();
    return stack.innermost ? stack.innermost->wire.id : newest_started_id;
}

static bool is_called(const struct range *range, const char *wanted)
{
    const char *name = range->wire.name, *domain = range->wire.domain;
    if (!name)
        return false;
    size_t length = domain ? strlen(domain) : 0;
    bool names_domain = domain && strncmp(wanted, domain, length) == 0 && wanted[length] == '@';
    return strcmp(wanted, name) == 0 || (names_domain && strcmp(wanted + length + 1, name) == 0);
}

bool ranges_include(const char *wanted)
{
    for (const struct range *range = stack.innermost; range; range = range->enclosing)
        if (is_called(range, wanted))
            return true;
    HOLD(&lock);
    const struct range *range = started;
    while (range && !is_called(range, wanted))
        range = range->hh.next;
    return range;
}

static void renew_in_child(void)
{
    /* A thread's first use of `stack` allocates it. */
    if (!has_thread_end_key || pthread_getspecific(thread_end_key))
        stack.thread = 0;
    if (forks_renew_mutex(&lock))
        return;
    dropped_count += atomic_exchange(&started_count, 0);
    started = NULL;
    newest_started_id = 0;
}

__attribute__((constructor)) static void watch_forks_and_threads(void)
{
    pthread_atfork(NULL, NULL, renew_in_child);
    has_thread_end_key = pthread_key_create(&thread_end_key, abandon_stack) == 0;
}
