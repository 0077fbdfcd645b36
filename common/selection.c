/* Parses, prints and applies a selection. One table lists the options, so each form of them stays in step. */
#include "common/selection.h"

#include <ctype.h>
#include <errno.h>
#include <inttypes.h>
#include <stdio.h>
#include <string.h>

#include "common/cleanup.h"
#include "common/macros.h"
#include "common/shell.h"

enum {
    OPTION_TEXT_BYTES = 128
};

static const struct {
    const char *name;
    unsigned bit;
} COLLECTORS[] = {
    { "timeline", 0 },
    { "counts", COLLECT_COUNTS },
    { "accesses", COLLECT_ACCESSES },
};

/* Holds the text of any option that does not keep its own. */
struct option_text {
    char text[OPTION_TEXT_BYTES];
};

static const char *collectors_print(unsigned collectors, const char *separator, struct option_text *out)
{
    char *end = out->text;
    for (size_t i = 0; i < LENGTH_OF(COLLECTORS); i++) {
        if ((collectors & COLLECTORS[i].bit) == COLLECTORS[i].bit)
            end = stpcpy(stpcpy(end, i ? separator : ""), COLLECTORS[i].name);
    }
    return out->text;
}

static int collector_add(unsigned *collectors, const char *name, size_t length, struct failure *why)
{
    for (size_t i = 0; i < LENGTH_OF(COLLECTORS); i++) {
        if (strlen(COLLECTORS[i].name) == length && !strncasecmp(COLLECTORS[i].name, name, length)) {
            *collectors |= COLLECTORS[i].bit;
            return 0;
        }
    }
    struct option_text known;
    return FAIL(why, -EINVAL, "this version has no collector '%.*s'; choose from %s", (int)length, name,
                collectors_print(~0U, ", ", &known));
}

static int collect_parse(struct selection *selection, const char *list, struct failure *why)
{
    static const char SEPARATORS[] = ", \t\n";
    struct option_text known;
    list += strspn(list, SEPARATORS);
    if (!*list)
        return FAIL(why, -EINVAL, "no collector is named; choose from %s", collectors_print(~0U, ", ", &known));
    unsigned collectors = 0;
    while (*list) {
        size_t length = strcspn(list, SEPARATORS);
        int err = collector_add(&collectors, list, length, why);
        if (err)
            return err;
        list += length + strspn(list + length, SEPARATORS);
    }
    selection->collectors = collectors;
    return 0;
}

static void kernel_pattern_release(struct selection *selection)
{
    if (selection->kernel_pattern)
        regfree(&selection->kernel_regex);
    free(TAKE(selection->kernel_pattern));
}

static int kernel_parse(struct selection *selection, const char *pattern, struct failure *why)
{
    AUTO(free) char *copy = strdup(pattern);
    if (!copy)
        return FAIL(why, -ENOMEM, "out of memory");
    regex_t regex;
    int status = regcomp(&regex, pattern, REG_EXTENDED | REG_NOSUB);
    if (status) {
        char reason[128];
        regerror(status, &regex, reason, sizeof reason);
        return FAIL(why, -EINVAL, "'%s' is not a POSIX extended regular expression: %s%s", pattern, reason,
                    *pattern == '*' ? "; any part of a name matches, so leave out the first *" : "");
    }
    kernel_pattern_release(selection);
    selection->kernel_pattern = TAKE(copy);
    selection->kernel_regex = regex;
    return 0;
}

static int number_parse(uint64_t *number, const char *text, uint64_t least, struct failure *why)
{
    const char *digits = text + strspn(text, " \t");
    char *end;
    errno = 0;
    uint64_t value = strtoull(digits, &end, 10);
    if (!isdigit((unsigned char)*digits) || end[strspn(end, " \t")] || value < least)
        return FAIL(why, -EINVAL, "'%s' is not a whole number of %" PRIu64 " or more", text, least);
    if (errno)
        return FAIL(why, -EINVAL, "%s is too large", text);
    *number = value;
    return 0;
}

static int skip_parse(struct selection *selection, const char *text, struct failure *why)
{
    return number_parse(&selection->skip, text, 0, why);
}

static int launches_parse(struct selection *selection, const char *text, struct failure *why)
{
    return number_parse(&selection->launches, text, 1, why);
}

static int every_parse(struct selection *selection, const char *text, struct failure *why)
{
    return number_parse(&selection->every, text, 1, why);
}

static int range_parse(struct selection *selection, const char *name, struct failure *why)
{
    if (!*name || strlen(name) > RANGE_NAME_MAX_BYTES)
        return FAIL(why, -EINVAL, "give the name of an NVTX range, in 1 to %d bytes", RANGE_NAME_MAX_BYTES);
    char *copy = strdup(name);
    if (!copy)
        return FAIL(why, -ENOMEM, "out of memory");
    free(selection->range);
    selection->range = copy;
    return 0;
}

static int profiler_api_parse(struct selection *selection, const char *text, struct failure *why)
{
    if (text && strcmp(text, "0") != 0 && strcmp(text, "1") != 0)
        return FAIL(why, -EINVAL, "'%s' is neither 0 nor 1", text);
    selection->profiler_api = !text || *text == '1';
    return 0;
}

static const char *number_print(uint64_t number, struct option_text *out)
{
    snprintf(out->text, sizeof out->text, "%" PRIu64, number);
    return number ? out->text : NULL;
}

static const char *collect_print(const struct selection *selection, struct option_text *out)
{
    return collectors_print(selection->collectors, ",", out);
}

static const char *kernel_print(const struct selection *selection, struct option_text *out)
{
    (void)out;
    return selection->kernel_pattern;
}

static const char *skip_print(const struct selection *selection, struct option_text *out)
{
    return number_print(selection->skip, out);
}

static const char *launches_print(const struct selection *selection, struct option_text *out)
{
    return number_print(selection->launches, out);
}

static const char *every_print(const struct selection *selection, struct option_text *out)
{
    return number_print(selection->every, out);
}

static const char *range_print(const struct selection *selection, struct option_text *out)
{
    (void)out;
    return selection->range;
}

static const char *profiler_api_print(const struct selection *selection, struct option_text *out)
{
    return number_print(selection->profiler_api, out);
}

static const struct selection_option {
    const char *flag;
    const char *variable;
    int (*parse)(struct selection *selection, const char *text, struct failure *why);
    /* Returns NULL for an option that is not set. */
    const char *(*print)(const struct selection *selection, struct option_text *out);
} OPTIONS[] = {
    { "--collect", "GPUTRACE_COLLECT", collect_parse, collect_print },
    { "--kernel", "GPUTRACE_KERNEL", kernel_parse, kernel_print },
    { "--skip", "GPUTRACE_SKIP", skip_parse, skip_print },
    { "--launches", "GPUTRACE_LAUNCHES", launches_parse, launches_print },
    { "--every", "GPUTRACE_EVERY", every_parse, every_print },
    { "--range", "GPUTRACE_RANGE", range_parse, range_print },
    { "--profiler-api", "GPUTRACE_PROFILER_API", profiler_api_parse, profiler_api_print },
};

/* `source` is what the user wrote the value after, and starts the message. */
static int option_parse(const struct selection_option *option, struct selection *selection, const char *source,
                        const char *value, struct failure *why)
{
    struct failure reason;
    int err = option->parse(selection, value, &reason);
    return err ? FAIL(why, err, "%s: %s", source, reason.message) : 0;
}

int selection_set(struct selection *selection, const char *option, const char *value, struct failure *why)
{
    for (size_t i = 0; i < LENGTH_OF(OPTIONS); i++) {
        if (!strcmp(OPTIONS[i].flag + strlen("--"), option))
            return option_parse(&OPTIONS[i], selection, OPTIONS[i].flag, value, why);
    }
    return FAIL(why, -EINVAL, "there is no option --%s", option);
}

int selection_read_environment(struct selection *selection, struct failure *why)
{
    for (size_t i = 0; i < LENGTH_OF(OPTIONS); i++) {
        const char *value = getenv(OPTIONS[i].variable);
        int err = value && *value ? option_parse(&OPTIONS[i], selection, OPTIONS[i].variable, value, why) : 0;
        if (err)
            return err;
    }
    return 0;
}

int selection_write_environment(const struct selection *selection)
{
    for (size_t i = 0; i < LENGTH_OF(OPTIONS); i++) {
        struct option_text text;
        const char *value = OPTIONS[i].print(selection, &text);
        if (value ? setenv(OPTIONS[i].variable, value, 1) : unsetenv(OPTIONS[i].variable))
            return -errno;
    }
    return 0;
}

char *selection_collect_text(const struct selection *selection)
{
    struct option_text text;
    return strdup(collect_print(selection, &text));
}

char *selection_options_text(const struct selection *selection)
{
    struct option_text texts[LENGTH_OF(OPTIONS)];
    const char *words[2 * LENGTH_OF(OPTIONS) + 1] = { 0 };
    size_t count = 0;
    for (size_t i = 0; i < LENGTH_OF(OPTIONS); i++) {
        const char *value = OPTIONS[i].print(selection, &texts[i]);
        if (!value || OPTIONS[i].print == collect_print)
            continue;
        words[count++] = OPTIONS[i].flag;
        if (OPTIONS[i].print != profiler_api_print)
            words[count++] = value;
    }
    return shell_join(words);
}

bool selection_wants_kernel(const struct selection *selection, const char *mangled_name, const char *name)
{
    return !selection->kernel_pattern || !regexec(&selection->kernel_regex, mangled_name, 0, NULL, 0) ||
           !regexec(&selection->kernel_regex, name, 0, NULL, 0);
}

bool selection_wants_launch(const struct selection *selection, uint64_t ordinal)
{
    if (ordinal < selection->skip)
        return false;
    uint64_t every = MAX(selection->every, 1), since_skip = ordinal - selection->skip;
    return since_skip % every == 0 && (!selection->launches || since_skip / every < selection->launches);
}

void selection_release(struct selection *selection)
{
    kernel_pattern_release(selection);
    free(selection->range);
    *selection = (struct selection){ 0 };
}
