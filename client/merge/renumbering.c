/* Keeps old and new ids as sorted runs. */
#include "client/merge/renumbering.h"

#include <stdlib.h>

struct id_run {
    int64_t first_old;
    int64_t last_old;
    int64_t first_new;
};

static size_t count_runs(const struct renumbering *renumbering)
{
    return renumbering->runs.size / sizeof(struct id_run);
}

int renumbering_add(struct renumbering *renumbering, int64_t old_id, int64_t new_id)
{
    size_t count = count_runs(renumbering);
    struct id_run *last = count ? (struct id_run *)renumbering->runs.data + count - 1 : NULL;
    if (last && last->last_old < old_id && old_id - 1 == last->last_old &&
        new_id - last->first_new == old_id - last->first_old) {
        last->last_old = old_id;
        return 0;
    }
    return buffer_append(&renumbering->runs, &(struct id_run){ old_id, old_id, new_id }, sizeof(struct id_run));
}

static int compare_with_run(const void *key, const void *element)
{
    int64_t id = *(const int64_t *)key;
    const struct id_run *run = element;
    return (id > run->last_old) - (id < run->first_old);
}

int64_t renumbering_find(const struct renumbering *renumbering, int64_t old_id)
{
    size_t count = count_runs(renumbering);
    const struct id_run *run =
        count ? bsearch(&old_id, renumbering->runs.data, count, sizeof *run, compare_with_run) : NULL;
    return run ? run->first_new + (old_id - run->first_old) : 0;
}

void renumbering_release(struct renumbering *renumbering)
{
    buffer_release(&renumbering->runs);
    *renumbering = (struct renumbering){ 0 };
}
