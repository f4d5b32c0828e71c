// Calling a builtin, and finding a value's methods.
#include "text/jinja/builtins.h"

trd_value trd_argument(trd_jinja *run, const trd_arguments *arguments, size_t index, trd_str name)
{
    return index < arguments->listed.count ? arguments->listed.items[index]
                                           : trd_dict_get(run, &arguments->named, trd_string(name));
}

const trd_builtin *trd_find_builtin(const trd_builtin *table, trd_str name)
{
    for (; table->name; table++)
        if (trd_str_is(name, table->name))
            return table;
    return NULL;
}

trd_value trd_call_builtin(trd_jinja *run, const trd_builtin *builtin, trd_value subject,
                           const trd_arguments *arguments)
{
    trd_call call = {subject, .arguments = arguments, .variant = builtin->variant};
    const char *const *names = builtin->parameters;
    size_t unused = arguments->listed.count + arguments->named.keys.count;
    for (size_t i = 0; i < TRD_MOST_PARAMETERS && names[i]; i++) {
        trd_str name = arguments->named.keys.count ? trd_str_of(run, names[i]) : (trd_str){0};
        call.at[i] = trd_argument(run, arguments, i, name);
        unused -= call.at[i].kind != TRD_VALUE_ABSENT;
        if (call.at[i].kind == TRD_VALUE_ABSENT && (int)i < builtin->required)
            TRD_JINJA_WRONG(run, "'%s' needs its argument '%s'", builtin->name, names[i]);
    }
    if (unused > 0 && !(names[0] && names[0][0] == '*'))
        TRD_JINJA_LACKS(run, "an argument that '%s' was given", builtin->name);
    trd_jinja_enter(run); // `map` can call `map`
    trd_value result = builtin->function(run, &call);
    trd_jinja_leave(run);
    return result;
}

trd_value trd_function_value(trd_jinja *run, trd_function function)
{
    trd_function *kept = TRD_JINJA_NEW(run, trd_function);
    *kept = function;
    return (trd_value){TRD_VALUE_FUNCTION, .function = kept};
}

static trd_value call_get(trd_jinja *run, const trd_call *call)
{
    trd_need_key(run, call->at[0]);
    trd_value found = trd_dict_get(run, call->subject.dict, call->at[0]);
    if (found.kind == TRD_VALUE_ABSENT)
        found = call->at[1];
    return found.kind == TRD_VALUE_ABSENT ? trd_none() : found;
}

enum { KEYS, VALUES, PAIRS };

static trd_value call_view(trd_jinja *run, const trd_call *call)
{
    const trd_dict *dict = call->subject.dict;
    trd_list items = call->variant == KEYS     ? dict->keys
                     : call->variant == VALUES ? dict->values
                                               : trd_dict_pairs(run, dict);
    return trd_sequence(run, TRD_VALUE_VIEW, items);
}

static const trd_builtin dict_methods[] = {
    {"get", call_get, 0, 1, {"key", "default"}},
    {"items", call_view, .variant = PAIRS},
    {"keys", call_view, .variant = KEYS},
    {"values", call_view, .variant = VALUES},
    {0},
};

// Whether `name` is one of `words`, each of which a space follows.
static bool is_listed(trd_str name, const char *words)
{
    for (const char *word = words; *word; word = strchr(word, ' ') + 1) {
        size_t same = 0;
        while (word[same] != ' ' && (uint32_t)word[same] == trd_str_code(name, same))
            same++;
        if (word[same] == ' ' && same == name.length)
            return true;
    }
    return false;
}

trd_value trd_find_method(trd_jinja *run, trd_value subject, trd_str name)
{
    static const trd_builtin no_methods[] = {{0}};
    const trd_builtin *table = no_methods;
    const char *lacking = "";
    if (subject.kind == TRD_VALUE_STRING) {
        trd_jinja_spend(run, 30); // for the search of so many names
        table = trd_string_methods;
        lacking =
            "casefold center encode expandtabs format format_map index isalnum isalpha "
            "isascii isdecimal isdigit isidentifier islower isnumeric isprintable isspace "
            "istitle isupper ljust partition rindex rjust rpartition swapcase translate zfill ";
    } else if (subject.kind == TRD_VALUE_DICT) {
        // jinja2's sandbox hides the methods that would change a dict, and with them such a key.
        if (is_listed(name, "clear pop popitem setdefault update "))
            return trd_undefined(name);
        table = dict_methods;
        lacking = "copy fromkeys ";
    } else if (trd_is_indexed(subject)) {
        lacking = subject.kind == TRD_VALUE_LIST ? "copy count index " : "count index ";
    }
    trd_function method = {name, trd_find_builtin(table, name), .subject = subject};
    return method.builtin || is_listed(name, lacking) ? trd_function_value(run, method)
                                                      : (trd_value){0};
}
