#include "text/jinja/lexer.h"

#include "common/numbers.h"
#include "text/jinja/convert.h"

// Every line ends in "\n", but for the last, which loses its end.
trd_lexer trd_lexer_begin(trd_jinja *run, trd_span source)
{
    trd_str raw = trd_str_decode(run, source, 0);
    trd_builder out = {.run = run};
    for (size_t i = 0; i < raw.length; i++)
        if (!trd_str_has_at(raw, i, "\r\n"))
            trd_build_char(&out, raw.chars[i] == '\r' ? '\n' : raw.chars[i]);
    out.length -= trd_str_code(trd_built(&out), out.length - 1) == '\n';
    return (trd_lexer){.run = run, .source = trd_built(&out), .line = 1};
}

static uint32_t peek(const trd_lexer *lexer, size_t ahead)
{
    return trd_str_code(lexer->source, lexer->at + ahead);
}

static bool sees(const trd_lexer *lexer, size_t ahead, const char *ascii)
{
    return trd_str_has_at(lexer->source, lexer->at + ahead, ascii);
}

static bool is_over(const trd_lexer *lexer)
{
    return lexer->at == lexer->source.length;
}

// Returns what it steps past.
static trd_str skip(trd_lexer *lexer, size_t count)
{
    size_t start = lexer->at;
    for (; count > 0 && !is_over(lexer); count--)
        lexer->line += lexer->source.chars[lexer->at++] == '\n';
    return trd_str_part(lexer->source, start, lexer->at);
}

static uint32_t take(trd_lexer *lexer)
{
    return trd_str_code(skip(lexer, 1), 0);
}

static void skip_space(trd_lexer *lexer)
{
    while (trd_python_is_space(peek(lexer, 0)))
        skip(lexer, 1);
}

static bool is_among(uint32_t code, const char *ascii)
{
    return code > 0 && code < 0x80 && strchr(ascii, (int)code);
}

// Steps past `closing` and the white space that it swallows. Returns it, or nothing if not next.
static trd_str take_closing(trd_lexer *lexer, const char *closing)
{
    bool is_block = closing[0] != '}';
    bool strips = sees(lexer, 0, "-"), keeps = is_block && sees(lexer, 0, "+");
    if (!sees(lexer, strips || keeps, closing))
        return (trd_str){0};
    skip(lexer, strips || keeps);
    trd_str taken = skip(lexer, 2);
    if (strips)
        skip_space(lexer);
    else
        skip(lexer, is_block && !keeps && sees(lexer, 0, "\n"));
    return taken;
}

static bool sees_opening(const trd_lexer *lexer)
{
    return peek(lexer, 0) == '{' && is_among(peek(lexer, 1), "{%#");
}

// The text up to the next tag, less the white space that the tag swallows.
static trd_str take_text(trd_lexer *lexer)
{
    size_t start = lexer->at;
    while (!is_over(lexer) && !sees_opening(lexer))
        skip(lexer, 1);
    trd_str text = trd_str_part(lexer->source, start, lexer->at);
    if (peek(lexer, 2) == '-')
        return trd_str_strip(lexer->run, text, NULL, TRD_RIGHT_END);
    if (is_over(lexer) || peek(lexer, 1) == '{' || peek(lexer, 2) == '+')
        return text;
    const trd_char *chars = lexer->source.chars;
    size_t end = lexer->at;
    while (end > start && chars[end - 1] != '\n' && trd_python_is_space(chars[end - 1]))
        end--;
    return end == 0 || chars[end - 1] == '\n' ? trd_str_part(lexer->source, start, end) : text;
}

static trd_lexeme next_outside(trd_lexer *lexer)
{
    while (!is_over(lexer)) {
        int line = lexer->run->line = lexer->line;
        if (!sees_opening(lexer))
            return (trd_lexeme){TRD_LEXEME_TEXT, line, .text = take_text(lexer)};
        trd_str opening = skip(lexer, 2);
        skip(lexer, is_among(peek(lexer, 0), "-+"));
        if (!trd_str_is(opening, "{#")) {
            lexer->closing = trd_str_is(opening, "{{") ? "}}" : "%}";
            return (trd_lexeme){TRD_LEXEME_SYMBOL, line, .text = opening};
        }
        while (take_closing(lexer, "#}").length == 0)
            if (skip(lexer, 1).length == 0)
                TRD_JINJA_WRONG(lexer->run, "a comment has no end");
    }
    return (trd_lexeme){TRD_LEXEME_END, .line = lexer->line};
}

// Takes from `least` to `most` digits.
static uint32_t take_code(trd_lexer *lexer, uint32_t base, int least, int most)
{
    uint32_t code = 0;
    int count = 0;
    for (; count < most &&
           is_among(peek(lexer, 0), base == 8 ? "01234567" : "0123456789abcdefABCDEF");
         count++) {
        uint32_t digit = take(lexer);
        code = code * base + (digit <= '9' ? digit - '0' : (digit | 0x20) - 'a' + 10);
    }
    if (count < least || code > 0x10FFFF)
        TRD_JINJA_WRONG(lexer->run, "a string has a bad escape");
    if (code >= 0xD800 && code <= 0xDFFF)
        TRD_JINJA_LACKS(lexer->run, "surrogates in strings");
    return code;
}

// Python's escapes, from after the backslash. One that it does not know stays as it is written.
static void take_escape(trd_lexer *lexer, trd_builder *out)
{
    static const char letters[] = "abfnrtv\\'\"", meanings[] = "\a\b\f\n\r\t\v\\'\"";
    uint32_t code = peek(lexer, 0);
    skip(lexer, is_among(code, letters) || is_among(code, "xuU\n"));
    if (is_among(code, letters)) {
        trd_build_char(out, (trd_char)meanings[strchr(letters, (int)code) - letters]);
    } else if (is_among(code, "xuU")) {
        int digits = code == 'x' ? 2 : code == 'u' ? 4 : 8;
        trd_build_char(out, take_code(lexer, 16, digits, digits));
    } else if (code >= '0' && code <= '7') {
        trd_build_char(out, take_code(lexer, 8, 1, 3));
    } else if (code == 'N') {
        TRD_JINJA_LACKS(lexer->run, "the escape \\N");
    } else if (code != '\n') {
        trd_build_char(out, '\\');
    }
}

static trd_value take_string(trd_lexer *lexer)
{
    trd_builder out = {.run = lexer->run};
    for (uint32_t quote = take(lexer);;) {
        if (is_over(lexer))
            TRD_JINJA_WRONG(lexer->run, "a string has no end");
        uint32_t code = take(lexer);
        if (code == quote)
            return trd_string(trd_built(&out));
        if (code == '\\')
            take_escape(lexer, &out);
        else
            trd_build_char(&out, code);
    }
}

static bool sees_digit(const trd_lexer *lexer, size_t ahead)
{
    return peek(lexer, ahead) >= '0' && peek(lexer, ahead) <= '9';
}

static size_t past_digits(const trd_lexer *lexer, size_t ahead)
{
    while (sees_digit(lexer, ahead) || (sees(lexer, ahead, "_") && sees_digit(lexer, ahead + 1)))
        ahead++;
    return ahead;
}

static trd_value take_number(trd_lexer *lexer)
{
    if (sees(lexer, 0, "0") && is_among(peek(lexer, 1), "bBoOxX"))
        TRD_JINJA_LACKS(lexer->run, "numbers in bases other than ten");
    size_t length = past_digits(lexer, 0);
    bool is_index = lexer->source.chars[lexer->at - 1] == '.'; // as in pairs.0.1
    if (!is_index && sees(lexer, length, ".") && sees_digit(lexer, length + 1))
        length = past_digits(lexer, length + 1);
    size_t power = length + 1 + is_among(peek(lexer, length + 1), "+-");
    if (!is_index && is_among(peek(lexer, length), "eE") && sees_digit(lexer, power))
        length = past_digits(lexer, power);
    return trd_parse_number(lexer->run, skip(lexer, length));
}

static bool sees_letter(const trd_lexer *lexer)
{
    uint32_t code = peek(lexer, 0);
    return ((code | 0x20) >= 'a' && (code | 0x20) <= 'z') || code == '_';
}

static void take_symbol(trd_lexer *lexer)
{
    static const char *const pairs[] = {"==", "!=", "<=", ">=", "//", "**"};
    size_t length = is_among(peek(lexer, 0), "+-*/%~<>=.,:|()[]{}");
    for (size_t i = 0; i < TRD_COUNT(pairs); i++)
        length = sees(lexer, 0, pairs[i]) ? 2 : length;
    if (length == 0)
        TRD_JINJA_WRONG(lexer->run, "unexpected character U+%04X", peek(lexer, 0));
    lexer->brackets += is_among(peek(lexer, 0), "([{") - is_among(peek(lexer, 0), ")]}");
    skip(lexer, length);
}

trd_lexeme trd_lexer_next(trd_lexer *lexer)
{
    if (!lexer->closing)
        return next_outside(lexer);
    skip_space(lexer);
    lexer->run->line = lexer->line;
    trd_lexeme lexeme = {is_over(lexer) ? TRD_LEXEME_END : TRD_LEXEME_SYMBOL, .line = lexer->line};
    if (lexer->brackets == 0)
        lexeme.text = take_closing(lexer, lexer->closing);
    if (lexeme.text.length > 0 || is_over(lexer)) {
        lexer->closing = NULL;
        return lexeme;
    }
    size_t start = lexer->at;
    if (sees_letter(lexer)) {
        lexeme.kind = TRD_LEXEME_NAME;
        while (sees_letter(lexer) || sees_digit(lexer, 0))
            skip(lexer, 1);
    } else if (sees_digit(lexer, 0) || is_among(peek(lexer, 0), "'\"")) {
        lexeme.kind = TRD_LEXEME_LITERAL;
        lexeme.value = sees_digit(lexer, 0) ? take_number(lexer) : take_string(lexer);
    } else {
        take_symbol(lexer);
    }
    lexeme.text = trd_str_part(lexer->source, start, lexer->at);
    return lexeme;
}
