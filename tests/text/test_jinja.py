"""Templates render as in Python's jinja2, set up as transformers sets it up."""

import json
import time

import pytest
from random_templates import VARIABLES, random_templates
from transformers.utils.chat_template_utils import _compile_jinja_template


@pytest.fixture
def render(ask):
    variables = json.dumps(VARIABLES)
    return lambda templates: ask([{"template": text, "variables": variables} for text in templates])


def reference(template):
    """The text, or None if jinja2 refuses."""
    try:
        compiled = _compile_jinja_template(template)
        return compiled.render(VARIABLES)
    except Exception:
        return None


CASES = [
    "",
    "a\r\nb\rc\n\n",
    "  {% if true %}\n  a\n  {# b #}\n  {%+ endif +%}\n  {{ 1 }}\n",
    "{{ {'a': {'b': '}}'}} }}{{ '%}' }}{{ 'a\\\nb' }}",
    "{{ 2 ** 3 ** 2, -2 ** 2, 7 // -2, 7 % -2, 1 + 2 ~ 3 if false else 1 ~ 2 * 2 }}",
    "{{ 9223372036854775807, 0.1 + 0.2, 1e22, 1e-5, 0.0001, 5e-324, 1e15 }}",
    "{{ messages[2].items()|list|length }}{{ messages[2]['items'] }}{{ table.pop is defined }}",
    "{{ [[1, 2]].0.1 }}{{ 'abc'[::9223372036854775807] }}{{ 'abc'[-9223372036854775807] }}",
    "{% for a, (b, c) in [[1, 'xy']]: %}{{ a, b, c, loop.depth, loop.depth0 }}{% endfor %}",
    "{% set x = 1 %}{% for i in 'ab' %}{{ x }}{% set x = i %}{{ x }}{% endfor %}{{ x }}",
    "{% for m in messages %}{% for c in 'ab' %}{{ loop.index }}{% endfor %}"
    + "{{ loop.index }}{% endfor %}",
    "{% set ns = namespace({'n': 0}) %}"
    + "{% for i in range(5) if ns.n < 2 %}{% set ns.n = i %}{{ i }}{% endfor %}",
    "{% macro f(n) %}{{ n }}{{ f(n - 1) if n }}{% endmacro %}{{ f(20) }}",
    "{% macro f() %}{{ late }}{{ i }}{% endmacro %}"
    + "{% set late = 1 %}{% for i in 'a' %}{{ f() }}{% endfor %}",
    "{% set once = 'abcd'|select %}{{ once|first, 'b' in once, once|list, once|list, once and 1 }}",
    "{{ {'a': 2, 'b': 1}|dictsort(by='value') }}{{ messages|max(attribute='role') }}",
    "{{ 1 is lt 2, 1 is le 1, 1 is gt 2, 1 is ne 1, 1 is eq 1, [1, 2]|select('>', 1)|list }}",
    "{% if false %}{{ word|no_such_filter }}{% endif %}",
    "{{ " + " + ".join(["'a'"] * 150) + " }}",
    # A sum grows where it lies, but never into another. Copies of the third would take gigabytes.
    "{% set a = 'ab' + 'c' %}{% set b = a + 'd' %}{{ a + 'e', b, b[:3] + 'f', b + b, a, '' + '' }}",
    "{% set a = [1, 2] + [3] %}{% set b = a + [4] %}{{ a + [5], b, b + b, a, [] + [] }}",
    "{% set ns = namespace(text='', all=[]) %}{% for i in range(10000) %}"
    + "{% set ns.text = ns.text + ('<' ~ i ~ '>') + 'a' * 50 %}{% set ns.all = ns.all + [i] %}"
    + "{% endfor %}{{ ns.text|length, ns.text[-70:], ns.all|length, ns.all[-2:] }}",
    "{% if false %}" + "{% elif false %}" * 500 + "{% else %}a{% endif %}",
]


def test_written_cases(render):
    for template, reply in zip(CASES, render(CASES), strict=True):
        assert reply == {"text": reference(template)}, template


@pytest.mark.filterwarnings("ignore:invalid escape sequence")
@pytest.mark.parametrize("start", ["[[ <A> ]]", "[[ <S> ]]", "[[ <L> ]]", "[[ <B> ]]", "<P><P><P>"])
def test_random_templates(render, start):
    templates = random_templates(300, start, start)
    rendered = 0
    for template, reply in zip(templates, render(templates), strict=True):
        if not reply.get("unsupported"):
            assert reply.get("text") == reference(template), (template, reply)
            rendered += "text" in reply
    assert rendered > 0.6 * len(templates)


def test_the_date(render):
    before = time.strftime("%d %b %Y")
    [reply] = render(["{{ strftime_now('%d %b %Y') if strftime_now is defined }}"])
    assert reply["text"] in (before, time.strftime("%d %b %Y"))


WRONG = {
    "\n\n{{ raise_exception('No ' ~ 1) }}": "line 3: No 1",
    "{# a\nb #}{{ 1 +\nmissing.role }}": "line 3: 'missing' is undefined",
    "{{ 'a' + table.z }}": "'z' is undefined",
    "{{ 'a' + 1 }}": "expected a string, not an integer",
    "{{ messages.append(1) }}": "'append' is undefined",
    "{{ messages|select|length }}": "not an iterator",
    "{% set table.a = 1 %}": "expected a namespace, not a dict",
    "{% set a, b = [1] %}": "1 values cannot be unpacked into 2 names",
    "{% macro f(a) %}{% endmacro %}{{ f(1, a=2) }}": "the macro 'f'",
    "{{ word.replace('a') }}": "'replace' needs its argument 'new'",
    "{{ range(100001) }}": "limit of 100000 items",
    "{% if 1 %}\n": "expected 'endif', but the template ends",
    "{% if 1 %}{% endfor %}": "expected 'endif', not 'endfor'",
    "{% else %}": "'else' ends no block",
    "{% break %}": "outside a loop",
    "{{ 'a }}": "a string has no end",
    "{# a": "a comment has no end",
    "{{ '\\u12' }}": "a bad escape",
    "{{ 1 ? 2 }}": "U+003F",
    "{{ }}": "expected an expression, not '}}'",
}

GROW = "{% set ns = namespace(v=START) %}{% for i in range(999) %}{% set ns.v = STEP %}{% endfor %}"
NESTED = GROW.replace("START", "()").replace("STEP", "(ns.v,)")

LACKING = {
    "\n{% include 'a' %}": "line 2: Treadle's Jinja lacks the tag 'include'",
    "{% raw %}{{ ' {% endraw %}": "the tag 'raw'",
    "\n\n{{ word|wordwrap }}": "line 3: Treadle's Jinja lacks the filter 'wordwrap'",
    "{{ word is escaped }}": "the test 'escaped'",
    "{{ word.zfill(3) }}": "the function 'zfill'",
    "{{ word.find('a', 1) }}": "an argument that 'find' was given",
    "{{ joiner() }}": "the function 'joiner'",
    "{{ '%s' % 1 }}": "formatting with '%'",
    "{{ range(*[1]) }}": "arguments with '*'",
    "{% for a in [] recursive %}{% endfor %}": "recursive loops",
    "{{ 2 ** 63 }}": "more than 64 bits",
    "{{ table.keys() }}": "the printing of a view",
    "{{ " + "(" * 9999: "limit of 256 levels",
    "{{ " + "-" * 9999: "limit of 256 levels",
    "{{ 1" + "|abs" * 9999 + " }}": "limit of 256 levels",
    "{% if 1 %}" * 9999: "limit of 256 levels",
    "{% macro f() %}{{ f() }}{% endmacro %}{{ f() }}": "limit of 256 levels",
    NESTED + "{{ ns.v }}": "limit of 256 levels",
    NESTED + "{{ ns.v|tojson }}": "limit of 256 levels",
    NESTED + "{{ ns.v == ns.v }}": "limit of 256 levels",
    NESTED + "{{ {ns.v: 1} }}": "limit of 256 levels",
    GROW.replace("START", "'a'").replace("STEP", "ns.v ~ ns.v"): "limit of 16777216 characters",
    GROW.replace("START", "[1]").replace("STEP", "ns.v + ns.v"): "limit of 512 MiB",
    "{{ 'a' * 9999 ~ 'b' in 'a' * 99999 }}": "limit of 100000000 steps",
}


@pytest.mark.parametrize(
    ("cases", "unsupported"), [(WRONG, False), (LACKING, True)], ids=["wrong", "lacking"]
)
def test_refusals_name_the_cause(render, cases, unsupported):
    for (template, words), reply in zip(cases.items(), render(cases), strict=True):
        assert words in reply.get("error", ""), template[:200]
        assert reply["unsupported"] == unsupported, template[:200]
        assert unsupported or reference(template) is None, template
