// Reads texts one at a time, and remembers where each came from.
#include "cli/texts.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>
#include <sys/stat.h>
#include <unistd.h>

#include "cli/lines.h"
#include "common/fail.h"
#include "common/json_problem.h"
#include "common/json_text.h"
#include "common/numbers.h"
#include "common/utf8_check.h"

enum { REMEMBERED = 1 << 18 }; // texts: more than are ever read ahead of their results

struct trd_texts {
    const trd_call *call;
    trd_lines *lines; // NULL if the texts are the operands
    const char *name;
    int descriptor;
    off_t start; // of the texts in a regular file, or -1
    bool is_jsonl;
    bool format_given;
    json_t *record; // owns the latest text of JSON Lines
    uint64_t line;
    uint64_t blank_texts;         // blank lines that were taken as texts
    uint64_t size;                // of the input: its bytes or its operands; 0 if unknown
    _Atomic uint64_t used, count; // how much of the size was read, and the texts in it
    // For the latest texts, the blank lines of JSON Lines that were passed over before each.
    uint64_t blanks_before[REMEMBERED];
};

bool trd_has_extension(const char *path, const char *extension)
{
    size_t length = strlen(path), tail = strlen(extension);
    return length >= tail && strcasecmp(path + length - tail, extension) == 0;
}

bool trd_names_a_table(const char *path)
{
    static const char *const extensions[] = {".csv", ".tsv", ".parquet", ".npz", ".safetensors"};
    for (size_t i = 0; i < TRD_COUNT(extensions); i++)
        if (trd_has_extension(path, extensions[i]))
            return true;
    return false;
}

void trd_texts_require(const trd_call *call, const trd_text_options *options)
{
    if (options->path && call->word_count > 0)
        trd_usage_error(call, "give texts as arguments or with -i, not both");
    if (!options->path && call->word_count == 0)
        trd_usage_error(call, "no texts: give them as arguments, with -i FILE, or on standard "
                              "input with -i -");
    if (!options->path && options->format)
        trd_usage_error(call, "--input-format needs -i");
    if (options->path && !options->format &&
        (trd_names_a_table(options->path) || trd_has_extension(options->path, ".json")))
        trd_usage_error(call,
                        "%s: Treadle reads only lines of text and JSON Lines; convert the file, or "
                        "say which of them it is with --input-format lines or jsonl",
                        options->path);
}

static trd_status open_file(trd_texts *texts, const trd_text_options *options, trd_error *error)
{
    const char *path = options->path;
    bool standard = strcmp(path, "-") == 0;
    texts->name = standard ? "standard input" : path;
    texts->format_given = options->format;
    texts->is_jsonl = options->format
                          ? strcmp(options->format, "jsonl") == 0
                          : trd_has_extension(path, ".jsonl") || trd_has_extension(path, ".ndjson");
    texts->descriptor = standard ? dup(STDIN_FILENO) : open(path, O_RDONLY);
    struct stat file;
    if (texts->descriptor < 0 || fstat(texts->descriptor, &file) != 0)
        return TRD_FAIL(error, TRD_IO, "cannot read %s: %s", texts->name, strerror(errno));
    if (S_ISDIR(file.st_mode))
        return TRD_FAIL(error, TRD_IO, "%s is a folder; -i takes a file with a text on each line",
                        texts->name);
    texts->size = S_ISREG(file.st_mode) ? (uint64_t)file.st_size : 0;
    if (S_ISREG(file.st_mode))
        texts->start = lseek(texts->descriptor, 0, SEEK_CUR);
    return trd_lines_create(texts->descriptor, &texts->lines, error);
}

trd_status trd_texts_open(const trd_call *call, const trd_text_options *options, trd_texts **texts,
                          trd_error *error)
{
    *texts = calloc(1, sizeof **texts);
    if (!*texts)
        return TRD_NO_MEMORY(error);
    (*texts)->call = call;
    (*texts)->descriptor = -1;
    (*texts)->start = -1;
    (*texts)->size = (uint64_t)call->word_count;
    trd_status status = options->path ? open_file(*texts, options, error) : TRD_OK;
    if (status != TRD_OK) {
        trd_texts_close(*texts);
        *texts = NULL;
    }
    return status;
}

void trd_texts_close(trd_texts *texts)
{
    if (!texts)
        return;
    json_decref(texts->record);
    trd_lines_destroy(texts->lines);
    if (texts->descriptor >= 0)
        close(texts->descriptor);
    free(texts);
}

static trd_status at_line(const trd_texts *texts, uint64_t line, trd_error *error)
{
    trd_status status = error->status;
    if (!texts->lines)
        return TRD_FAIL(error, status, "text %" PRIu64 ": %s", line, error->message);
    return TRD_FAIL(error, status, "%s, line %" PRIu64 ": %s", texts->name, line, error->message);
}

static trd_status check_utf8(const char *text, size_t length, trd_error *error)
{
    size_t valid = trd_utf8_valid_length(text, length);
    if (valid < length)
        return TRD_FAIL(error, TRD_BAD_FILE,
                        "invalid UTF-8 at byte %zu (0x%02X); convert the input to UTF-8, as with "
                        "`iconv -f WINDOWS-1252 -t UTF-8`",
                        valid + 1, (unsigned char)text[valid]);
    return TRD_OK;
}

// Turns a line of JSON into the text that it holds.
static trd_status parse_record(trd_texts *texts, const char **text, size_t *length,
                               trd_error *error)
{
    static const char remedy[] = "each line must be a JSON string or {\"text\": \"...\"}";
    json_error_t problem;
    json_decref(texts->record);
    // Integers are read as reals so that a long id beside the text is no error.
    TRD_TRY(trd_json_parse(*text, *length,
                           JSON_DECODE_ANY | JSON_ALLOW_NUL | JSON_DECODE_INT_AS_REAL,
                           &texts->record, &problem, error));
    if (!texts->record)
        return TRD_FAIL(error, TRD_BAD_FILE,
                        "invalid JSON at column %d (%s); %s, or use --input-format lines",
                        problem.column, trd_json_problem(&problem), remedy);
    bool is_object = json_is_object(texts->record);
    const json_t *value = is_object ? json_object_get(texts->record, "text") : texts->record;
    if (!json_is_string(value))
        return TRD_FAIL(error, TRD_BAD_FILE, "%s; %s",
                        !value      ? "the object has no \"text\" field"
                        : is_object ? "the \"text\" field is not a string"
                                    : "the value is neither a string nor an object",
                        remedy);
    *text = json_string_value(value);
    *length = json_string_length(value);
    return TRD_OK;
}

static bool is_blank(const char *line, size_t length)
{
    while (length > 0 && (line[length - 1] == ' ' || line[length - 1] == '\t'))
        length--;
    return length == 0;
}

static bool looks_like_a_record(const char *line, size_t length)
{
    return length > 2 && memcmp(line, "{\"", 2) == 0 && line[length - 1] == '}';
}

static trd_status next_from_file(trd_texts *texts, const char **text, size_t *length,
                                 trd_error *error)
{
    do {
        texts->line++;
        TRD_TRY(trd_lines_next(texts->lines, text, length, error));
        if (!*text)
            return TRD_OK;
    } while (texts->is_jsonl && is_blank(*text, *length));
    if (texts->line == 1 && !trd_lines_had_end(texts->lines) && memchr(*text, '\r', *length))
        return TRD_FAIL(error, TRD_BAD_FILE,
                        "lines end with a carriage return (CR) alone; save the file with LF or "
                        "CRLF line ends");
    texts->blank_texts += is_blank(*text, *length);
    texts->used = trd_lines_offset(texts->lines);
    TRD_TRY(check_utf8(*text, *length, error));
    if (texts->is_jsonl)
        return parse_record(texts, text, length, error);
    if (texts->line == 1 && !texts->format_given && looks_like_a_record(*text, *length))
        trd_say("%s looks like JSON Lines, but each line is taken whole, as text; to read the "
                "records, use --input-format jsonl",
                texts->name);
    return TRD_OK;
}

static trd_status next_operand(trd_texts *texts, const char **text, size_t *length,
                               trd_error *error)
{
    *text = NULL;
    if (texts->line == texts->size)
        return TRD_OK;
    *text = texts->call->words[texts->line];
    *length = strlen(*text);
    texts->used = ++texts->line;
    return check_utf8(*text, *length, error);
}

trd_status trd_texts_next(trd_texts *texts, const char **text, size_t *length, trd_error *error)
{
    trd_status status = texts->lines ? next_from_file(texts, text, length, error)
                                     : next_operand(texts, text, length, error);
    if (status != TRD_OK)
        return at_line(texts, texts->line, error);
    if (*text) {
        uint64_t index = texts->count++;
        if (texts->line > index + 1) // else the pages stay untouched, and take no memory
            texts->blanks_before[index % REMEMBERED] = texts->line - index - 1;
    }
    return TRD_OK;
}

bool trd_texts_can_rewind(const trd_texts *texts)
{
    return texts->start >= 0;
}

trd_status trd_texts_rewind(trd_texts *texts, trd_error *error)
{
    if (lseek(texts->descriptor, texts->start, SEEK_SET) < 0)
        return TRD_FAIL(error, TRD_IO, "cannot read %s again: %s", texts->name, strerror(errno));
    if (texts->count > REMEMBERED) // or the first texts would find the blanks of later ones
        memset(texts->blanks_before, 0, sizeof texts->blanks_before);
    texts->line = texts->blank_texts = 0;
    texts->used = 0;
    texts->count = 0;
    texts->format_given = true; // any doubt of it has been told
    trd_lines_destroy(texts->lines);
    return trd_lines_create(texts->descriptor, &texts->lines, error);
}

bool trd_texts_ready(const trd_texts *texts)
{
    return !texts->lines || trd_lines_ready(texts->lines);
}

trd_status trd_texts_blame(const trd_texts *texts, uint64_t index, trd_error *error)
{
    return at_line(texts, index + 1 + texts->blanks_before[index % REMEMBERED], error);
}

double trd_texts_share(const trd_texts *texts, uint64_t count)
{
    uint64_t read = texts->count;
    if (texts->size == 0 || read == 0)
        return -1;
    return (double)texts->used / (double)texts->size * (double)count / (double)read;
}

int trd_texts_descriptor(const trd_texts *texts)
{
    return texts->descriptor;
}

void trd_texts_warn(const trd_texts *texts)
{
    if (texts->blank_texts)
        trd_say("%s has %" PRIu64 " blank line%s; each gets a result, so that results match lines",
                texts->name, texts->blank_texts, texts->blank_texts == 1 ? "" : "s");
    uint64_t blanks = texts->count ? texts->blanks_before[(texts->count - 1) % REMEMBERED] : 0;
    if (blanks)
        trd_say("%s has %" PRIu64
                " blank line%s between its records; results are counted by record",
                texts->name, blanks, blanks == 1 ? "" : "s");
}
