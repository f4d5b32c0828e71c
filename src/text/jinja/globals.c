// The functions that every template has.
#include <locale.h>
#include <time.h>
#ifdef __APPLE__
#include <xlocale.h> // for strftime_l
#endif

#include "common/utf8_check.h"
#include "text/jinja/builtins.h"
#include "text/jinja/convert.h"

enum { LONGEST_RANGE = 100000 }; // as in jinja2's sandbox

// The variant is the kind to make.
static trd_value call_dict(trd_jinja *run, const trd_call *call)
{
    trd_dict made = {0};
    const trd_list *listed = &call->arguments->listed;
    if (listed->count > 1 || (listed->count == 1 && listed->items[0].kind != TRD_VALUE_DICT))
        TRD_JINJA_LACKS(run, "'dict' and 'namespace' of anything but a dict and keywords");
    const trd_dict *sources[] = {listed->count ? listed->items[0].dict : NULL,
                                 &call->arguments->named};
    for (size_t s = 0; s < TRD_COUNT(sources); s++)
        for (size_t i = 0; sources[s] && i < sources[s]->keys.count; i++)
            trd_dict_set(run, &made, sources[s]->keys.items[i], sources[s]->values.items[i]);
    return trd_mapping_value(run, (trd_value_kind)call->variant, made);
}

static trd_value call_raise(trd_jinja *run, const trd_call *call)
{
    TRD_JINJA_WRONG(run, "%s", trd_str_show(run, trd_text_of(run, call->at[0])));
}

static trd_value call_range(trd_jinja *run, const trd_call *call)
{
    bool has_start = call->at[1].kind != TRD_VALUE_ABSENT;
    int64_t at = has_start ? trd_need_integer(run, call->at[0]) : 0;
    int64_t stop = trd_need_integer(run, call->at[has_start]);
    int64_t step = call->at[2].kind == TRD_VALUE_ABSENT ? 1 : trd_need_integer(run, call->at[2]);
    if (step == 0)
        TRD_JINJA_WRONG(run, "a range's step is zero");
    trd_list items = {0};
    while (step > 0 ? at < stop : at > stop) {
        if (items.count == LONGEST_RANGE)
            TRD_JINJA_WRONG(run, "a range has more than the limit of %d items", LONGEST_RANGE);
        trd_list_push(run, &items, trd_integer(at));
        if (__builtin_add_overflow(at, step, &at))
            break;
    }
    return trd_sequence(run, TRD_VALUE_RANGE, items);
}

// Months are in English whatever the program's locale, as in a Python that has set none.
static trd_value call_strftime_now(trd_jinja *run, const trd_call *call)
{
    enum { LONGEST_FORMAT = 64, LONGEST_DATE = 4096 };
    trd_str format = trd_need_string(run, call->at[0]);
    if (format.length > LONGEST_FORMAT)
        TRD_JINJA_LACKS(run, "date formats of more than %d characters", LONGEST_FORMAT);
    trd_char flag = 0;
    for (size_t i = 0; i < format.length; i++)
        flag |= format.chars[i] & TRD_QUOTED;
    const char *pattern = trd_str_show(run, format);
    char *date = trd_jinja_allocate(run, LONGEST_DATE, 1);
    time_t now = time(NULL);
    struct tm parts;
    locale_t plain = localtime_r(&now, &parts) ? newlocale(LC_TIME_MASK, "C", NULL) : NULL;
    if (!plain)
        trd_jinja_fail(run, TRD_OUT_OF_MEMORY, "the date could not be had");
    size_t length = strftime_l(date, LONGEST_DATE, pattern, &parts, plain);
    freelocale(plain);
    if (trd_utf8_valid_length(date, length) < length)
        TRD_JINJA_WRONG(run, "the date format '%s' gives no valid text", pattern);
    return trd_string(trd_str_decode(run, trd_span_of(date, length), flag));
}

static const trd_builtin globals[] = {
    {"dict", call_dict, TRD_VALUE_DICT, 0, {"*"}},
    {"namespace", call_dict, TRD_VALUE_NAMESPACE, 0, {"*"}},
    {"raise_exception", call_raise, 0, 1, {"message"}},
    {"range", call_range, 0, 1, {"start", "stop", "step"}},
    {"strftime_now", call_strftime_now, 0, 1, {"format"}},
    {0},
};

trd_value trd_find_global(trd_jinja *run, trd_str name)
{
    trd_function function = {name, .builtin = trd_find_builtin(globals, name)};
    bool lacking =
        trd_str_is(name, "cycler") || trd_str_is(name, "joiner") || trd_str_is(name, "lipsum");
    return function.builtin || lacking ? trd_function_value(run, function) : trd_undefined(name);
}
