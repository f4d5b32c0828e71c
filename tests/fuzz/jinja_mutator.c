#include "fuzz/jinja_mutator.h"

#include "common/numbers.h"
#include "fuzz/support.h"

// Choices, which a ` parts. In each, a sign stands for one of the choices of another row.
// clang-format off
static const struct {
    char sign;
    const char *choices;
} grammar[] = {
    {'$', "{{ @ }}`{{- @ -}}` x\n  `{% set a = @ %}`{% set a, b = @ %}`{% set ns.v = @ %}`"
          "{% if @ %}$ {% elif @ %}{% else %}${% endif %}`{% for a in @ %}${% endfor %}`"
          "{% for a, b in @ if @ %}${% else %}${% endfor %}`"
          "{% for b in range(999) %}${% endfor %}`"
          "{% for a in @ %}{{ loop.L }}{% set ns.v = loop %}{% endfor %}`"
          "{% for b in @ %}{% if @ %}{% break %}{% else %}{% continue %}{% endif %}{% endfor %}`"
          "{% macro f(a, b=@) %}${% endmacro %}{{ f(@) }}`{% set b | & %}${% endset %}`"
          "{% filter & %}${% endfilter %}`{% generation %}${% endgeneration %}`{# #}`"
          "{{ ((a) | &) }}`{{ ((messages) | &) }}`{{ ((a).M()) }}`{{ ((a).M(@)) }}"},
    {'@', "(^)`(^)`(^)`(@ ; @)`(@ | &)`(@ | &(@))`(@ | &(@, @))`(@ | &(K=@))`(@.K)`(@.M())`"
          "(@.M(@))`(@.M(@, @))`(@[@])`(@[@:@])`(@[::@])`(@ is T)`(@ is T(@))`(@ if @ else @)`"
          "(not @)`(-@)`([@, @])`((@,))`({@: @})`(G(@))`(range(@, @, @))`(dict(@, a=@))`"
          "(@ | &('&'))`(@ | &('K', 'T', @))`(@ | & | list)`((@ | string).M())`"
          "((@ | string).M(@ | string))`(messages[0].M())`((@ | safe) + @)"},
    {'^', "a`b`a`b`ns.v`ns`messages`messages[0]`messages[0].content`tools`loop`f`none`true`0`1`"
          "-1`3`99999`9223372036854775807`0.5`1e308`5e-324`''`' '`'a b\\n'`'1.5e3'`"
          "'é<\\U0001F600'`'%Y'`'role'`'function.name'`[]`[1, 'A', 'a']`{'a': 1, 'B': [2.0]}`"
          "range(9)`'ab' * 9999"},
    {';', "+`-`*`/`//`%`**`~`==`!=`<`>=`in`not in`and`or"},
    {'&', "abs`capitalize`default`dictsort`first`float`indent`int`items`join`last`length`list`"
          "lower`map`max`min`reject`rejectattr`replace`reverse`safe`select`selectattr`sort`"
          "string`title`tojson`trim`unique`upper"},
    {'M', "count`endswith`find`join`lstrip`removeprefix`removesuffix`replace`rfind`rsplit`split`"
          "splitlines`startswith`strip`title`get`items`keys`values"},
    {'L', "index`revindex`length`depth`first`last`previtem`nextitem"},
    {'T', "defined`true`divisibleby`odd`in`sameas`eq`lt`mapping"},
    {'K', "attribute`default`indent`separators`sort_keys`ensure_ascii`reverse`blank`content`role"},
    {'G', "namespace`range`raise_exception`strftime_now`f"},
};
// clang-format on

static size_t below(trd_random *random, size_t count)
{
    return (size_t)(trd_random_bits(random) % count);
}

static void splice(trd_bytes *text, size_t start, size_t end, trd_span part)
{
    size_t length = trd_span_length(part);
    FUZZ_ASSERT(TRD_RESERVE(*text, length + 1));
    memmove(text->items + start + length, text->items + end, text->count - end);
    memcpy(text->items + start, part.start, length);
    text->count += length - (end - start);
}

// Empty if it is no sign.
static trd_span choice_for(char sign, trd_random *random)
{
    trd_span chosen = trd_span_of_string("");
    for (size_t row = 0; row < TRD_COUNT(grammar); row++) {
        const char *at = grammar[row].choices;
        for (size_t seen = 1; grammar[row].sign == sign && *at; at += *at == '`') {
            trd_span choice = trd_span_of(at, strcspn(at, "`"));
            chosen = below(random, seen++) ? chosen : choice;
            at = choice.end;
        }
    }
    return chosen;
}

// The first value within it is `first`, if there is one. Other values are mostly simple.
static trd_bytes expand(char sign, trd_span first, trd_random *random)
{
    trd_bytes text = {0};
    FUZZ_ASSERT(TRD_RESERVE(text, 1));
    splice(&text, 0, 0, choice_for(sign, random));
    for (size_t at = 0; at < text.count;) {
        bool is_value = text.items[at] == '@';
        trd_span part = choice_for(text.items[at], random);
        if (is_value && first.start < first.end) {
            splice(&text, at, at + 1, first);
            at += trd_span_length(first);
            first.start = first.end;
        } else if (part.start == part.end) {
            at++;
        } else if (is_value && below(random, 8)) {
            splice(&text, at, at + 1, trd_span_of_string("(^)"));
        } else {
            splice(&text, at, at + 1, part);
        }
    }
    return text;
}

// Past the bracket that closes the one at `start`.
static size_t end_of_value(const trd_bytes *text, size_t start)
{
    size_t at = start + 1;
    for (int depth = 1; at < text->count && depth > 0; at++)
        depth += (text->items[at] == '(') - (text->items[at] == ')');
    return at;
}

void fuzz_mutate_jinja(trd_bytes *template, trd_random *random)
{
    char opening = below(random, 4) ? '(' : '{';
    size_t start = template->count;
    for (size_t at = 0, seen = 1 + (opening == '{'); at < template->count; at++) {
        bool follows_name = at > 0 && (template->items[at - 1] | 0x20) >= 'a';
        if (template->items[at] == opening && !follows_name && below(random, seen++) == 0)
            start = at;
    }
    bool is_value = opening == '(' && start < template->count;
    size_t end = is_value ? end_of_value(template, start) : start;
    trd_bytes grown =
        expand(is_value ? '@' : '$', trd_span_of(template->items + start, end - start), random);
    splice(template, start, end, trd_span_of(grown.items, grown.count));
    free(grown.items);
}
