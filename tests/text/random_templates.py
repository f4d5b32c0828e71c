"""Random Jinja, mostly of the right types so that most of it renders."""

import random
import re

VARIABLES = {
    "messages": [
        {"role": "system", "content": " Be brief.\n"},
        {"role": "user", "content": 'It\'s "é" 中\U0001f600\t<b>\x7f\u00a0', "n": [2, 1]},
        {"role": "assistant", "content": "a</think>\n\nb c", "items": {"k": 1.5, "K": None}},
    ],
    "word": "a-b  Cd,a\r\nb\x1c",
    "table": {"b": 1, "a": [1e-7, 1e21, -0.0, 123456.789], "C": {}, "": True},
    "nothing": None,
}

# What each capital letter in <angle brackets> may become. Those with no such letter end a branch.
GRAMMAR = {
    "I": """0 ; 1 ; 2 ; 3 ; -1 ; -2 ; 10 ; true ; (<I> + <I>) ; <I> - <I> * <I> ; <I> // <I>
        ; <I> % <I> ; -<I> ; (<I>) ** 2 ; <S>|length ; <L>|count ; <D>|length ; <A>|int
        ; <S>|int(7) ; <I>|abs ; <S>.find(<S>) ; <S>.rfind(<S>) ; <S>.count(<S>)
        ; range(<I>)|length""",
    "F": """0.5 ; 2.0 ; 1e3 ; 1_0.25 ; 1.5e-7 ; 1e16 ; <I> ; <F> / <F> ; <F> * <F> ; <F> + <F>
        ; <F> // <F> ; <F> % <F> ; <A>|float ; (-<F>)|abs ; 2 ** <I>""",
    "S": r"""'' ; 'a' ; ' ' ; 'b' ; ',' ; "it's" ; '\n' ; ' 12 ' ; '-.5e1'
        ; '\x41\u00e9\101\q\\' ; 'a' "b" ; word ; messages[1].content ; messages.2['content']
        ; messages[-3].role ; (<S> + <S>) ; (<A> ~ <A>) ; (<S> * <I>) ; <S>[<I>] ; <S>[<X>]
        ; <S>.strip() ; <S>.lstrip(<S>) ; <S>.rstrip(<S>) ; <S>.upper() ; <S>.lower()
        ; <S>.title() ; <S>.capitalize() ; <S>.replace(<S>, <S>) ; <S>.replace(<S>, <S>, <I>)
        ; <S>.removeprefix(<S>) ; <S>.removesuffix(<S>) ; <S>.join(<W>) ; (<A>|string)
        ; (<A>|trim) ; (<S>|trim(<S>)) ; (<A>|upper) ; (<S>|lower) ; (<S>|title)
        ; (<S>|capitalize) ; (<S>|reverse) ; (<A>|replace(<S>, <A>)) ; (<L>|join)
        ; (<L>|join(<S>)) ; (messages|join(',', attribute='role')) ; (<A>|tojson)
        ; (<A>|tojson(indent=<I>)) ; (<A>|tojson(true, sort_keys=true)) ; (<S>|indent)
        ; (<A>|tojson(separators=(',', ':'), indent=<S>)) ; (<S>|indent(<I>, <B>, blank=<B>))
        ; ((<S> + <S>|safe) ~ '')""",
    "X": ": ; <I>: ; :<I> ; <I>:<I> ; ::-1 ; ::<I> ; <I>:<I>:<I> ; none:<I>:",
    "W": """[] ; ['b', 'A', 'a'] ; <S>.split() ; <S>.split(<S>) ; <S>.split(<S>, <I>)
        ; <S>.rsplit(<S>, 1) ; <S>.split(maxsplit=<I>) ; <S>.rsplit(none, <I>)
        ; <S>.splitlines() ; (<S>|list) ; (<D>|list) ; (<D>.keys()|list)
        ; (messages|map(attribute='role')|list) ; (<L>|map('string')|list)""",
    "L": """messages ; [3, 1, 2] ; () ; table.a ; <W> ; [<A>, <A>,] ; (<A>,) ; (<A>, <A>)
        ; (<L> + <L>) ; (<I> * <L>) ; <L>[<X>] ; (range(<I>, <I>, <I>)|list)
        ; (<D>.items()|list) ; (<D>.values()|list) ; (<D>|items|list) ; (<D>|dictsort)
        ; (<D>|dictsort(true, reverse=<B>)) ; (<L>|sort) ; (<A>|list) ; (<W>|sort(<B>, <B>))
        ; (messages|sort(attribute='role')) ; (<L>|unique|list) ; (<L>|reverse|list)
        ; (<A>|select|list) ; (<L>|reject('<T>')|list) ; (<L>|select('in', <L>)|list)
        ; (messages|selectattr('role', 'equalto', 'user')|list)
        ; (<L>|rejectattr('n', 'defined')|list)
        ; (messages|map(attribute='n.0', default=<I>)|list)
        ; (<W>|map('replace', 'a', <S>)|list)""",
    "D": """table ; {} ; messages[2] ; {<S>: <A>, <S>: <A>} ; {1: <A>, none: 2, true: 3}
        ; dict(a=<A>) ; dict(<D>, b=<A>)""",
    "T": """defined ; undefined ; none ; boolean ; integer ; float ; number ; string ; mapping
        ; sequence ; iterable ; callable ; true ; false""",
    "B": """true ; False ; not <A> ; <A> == <A> ; <A> != <A> ; <F> < <F> <= <F> ; <S> > <S>
        ; <L> >= <L> ; <S> in <S> ; <A> in <L> ; <A> not in <D> ; <A> in <A> ; (<A> is <T>)
        ; (<A> is not <T>) ; (<I> is odd) ; (<I> is even) ; (<I> is divisibleby 3)
        ; (<A> is sameas true) ; (<F> is ge(<I>)) ; <S>.startswith(<S>)
        ; <S>.endswith((<S>, <S>)) ; <B> and <B> or <B>""",
    "A": """x ; y ; missing ; none ; nothing ; ns.v ; (<I>) ; (<F>) ; <S> ; <S> ; <L> ; <D>
        ; (<B>) ; (<A> or <A>) ; (<A> and <A>) ; (<A> if <B>) ; (<A> if <A> else <A>) ; <L>[<I>]
        ; <D>[<S>] ; <A>.role ; <A>[<A>] ; <D>.get(<S>) ; <D>.get(<A>, <A>) ; (<A>|default(<A>))
        ; (<A>|d(<A>, true)) ; (<A>|first) ; (<A>|last) ; (<L>|min) ; (<W>|max) ; (<A> + <A>)
        ; (<L>|select|first)""",
    # Statements. Their tags are written with [[ ]] and [% %], which gain random signs.
    "P": """<G> ; [[ x ]] ; [[ y ]] ; [[ ns.v ]] ; [# note #] ; <P><P> ; <P><G><P> ; <P><P><P>
        ; [[ <A> ]] ; [% set x = <A> %] ; [% set y = <I> %] ; [% set x, y = <I>, <S> %]
        ; [% set ns.v = <A> %] ; [% set y %]<P>[% endset %]
        ; [% set x | upper | trim %]<P>[% endset %] ; [% filter upper %]<P>[% endfilter %]
        ; [% generation %]<P>[% endgeneration %] ; [% if <B> %]<P>[% endif %]
        ; [% if <A> %]<P>[% elif <B> %]<P>[% else %]<P>[% endif %]
        ; [% for x in <L> %]<R>[% endfor %] ; [% for y in <A> %]<R>[% else %]<P>[% endfor %]
        ; [% for x in <L> if x != ns.v %]<R>[% endfor %]
        ; [% for x, y in <D>.items() %]<R>[% endfor %]
        ; [% macro m(x, z=y) %]<P>[[ z ]][% endmacro %]<P>[[ m(<A>) ]][[ m(z=<I>) ]]""",
    "R": """[[ loop.index ]] ; [[ loop.index0, loop.first ]] ; [[ loop.last ]]
        ; [[ loop.previtem ]] ; <P> ; [[ loop.length, loop.revindex, loop.revindex0 ]]
        ; [[ loop.nextitem ]] ; <R><R> ; <P><R><P>
        ; [% if loop.index > <I> %][% break %][% endif %]<R>
        ; [% if <B> %][% continue %][% endif %]<R>""",
}
RULES = {
    name: [" ".join(rule.split()) for rule in text.split(";")] for name, text in GRAMMAR.items()
}
RULES["G"] = ["t", " ", "\n", "\n  ", " \t", " u \n\n", "\r\n", "\u00a0", "}}", "{ "]
SYMBOL = re.compile("<([A-Z])>")


def expand(rng, text, depth):
    def replace(match):
        rules = RULES[match[1]]
        ends = [rule for rule in rules if not SYMBOL.search(rule)]
        return expand(rng, rng.choice(rules if depth > 0 else ends), depth - 1)

    return SYMBOL.sub(replace, text)


def with_signs(rng, text):
    def replace(match):
        opening, sign = match[0][0] == "[", rng.choice(["", "", "", "-", "+"])
        if opening:
            return "{" + match[0][1].replace("[", "{") + sign + " "
        return (
            " }}"
            if match[0] == " ]]" and sign == "+"
            else " " + sign + match[0][1].replace("]", "}") + "}"
        )

    return re.sub(r"\[[\[%#] | [\]%#]\]", replace, text)


def random_templates(count, seed, start):
    rng = random.Random(seed)
    head = "[% set ns = namespace(v=1) %]"
    return [with_signs(rng, head + expand(rng, start, rng.randint(2, 4))) for _ in range(count)]
