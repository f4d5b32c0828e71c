#include "hub/tags.h"

#include <ctype.h>
#include <strings.h>

#include "common/fail.h"
#include "hub/paths.h"

static const char extension[] = ".gguf", ending[] = "-#####-of-#####.gguf";
enum { ENDING = sizeof ending - 1, COUNT_AT = 10 };

// The "-00001-of-00003.gguf" of a part's name, or NULL.
static const char *ending_of(const char *file)
{
    size_t length = strlen(file);
    if (length < ENDING)
        return NULL;
    const char *found = file + length - ENDING;
    for (size_t i = 0; i < ENDING; i++)
        if (ending[i] == '#' ? !isdigit((unsigned char)found[i]) : found[i] != ending[i])
            return NULL;
    return found;
}

// The length of the name without its extension or ending.
static size_t stem_of(const char *file)
{
    return strlen(file) - (ending_of(file) ? ENDING : strlen(extension));
}

static bool has_words(const char *file, const char *words)
{
    size_t length = strlen(words);
    for (const char *at = file; *at; at++)
        if ((at == file || strchr("/-._ ", at[-1])) && strncasecmp(at, words, length) == 0 &&
            strchr("/-. ", at[length]))
            return true;
    return false;
}

// A multimodal projector is published beside a model, with the same tags.
static bool starts_model(const char *file)
{
    const char *dot = strrchr(file, '.'), *part = ending_of(file);
    return dot && strcmp(dot, extension) == 0 && !strcasestr(file, "mmproj") &&
           (!part || strtol(part + 1, NULL, 10) == 1);
}

// Some publishers offer one model both whole and in parts.
static bool is_also_whole(const trd_listing *files, const char *file)
{
    size_t stem = stem_of(file);
    for (size_t i = 0; ending_of(file) && i < files->count; i++)
        if (strncmp(files->items[i], file, stem) == 0 &&
            strcmp(files->items[i] + stem, extension) == 0)
            return true;
    return false;
}

static bool fits(const trd_listing *files, const char *file, const char *tag)
{
    return starts_model(file) && (!tag || has_words(file, tag)) && !is_also_whole(files, file);
}

// Returns how many files fit, but stops at 2. `*file` becomes one of them.
static int search(const trd_listing *files, const char *tag, const char **file)
{
    int found = 0;
    for (size_t i = 0; i < files->count && found < 2; i++)
        if (fits(files, files->items[i], tag)) {
            *file = files->items[i];
            found++;
        }
    return found;
}

static void add_shortest_tag(trd_names *tags, const trd_listing *files, const char *file)
{
    size_t stem = stem_of(file);
    for (size_t start = stem; start-- > 0;) {
        if (start > 0 && !strchr("/-.", file[start - 1]))
            continue;
        char tag[NAME_MAX + 1];
        const char *chosen;
        snprintf(tag, sizeof tag, "%.*s", (int)(stem - start), file + start);
        if (search(files, tag, &chosen) == 1) {
            trd_names_add(tags, tag);
            return;
        }
    }
    trd_names_add(tags, file);
}

trd_names trd_tags_in(const trd_listing *files, const char *tag)
{
    trd_names tags = {0};
    for (size_t i = 0; i < files->count && strlen(tags.text) + 1 < sizeof tags.text; i++)
        if (fits(files, files->items[i], tag))
            add_shortest_tag(&tags, files, files->items[i]);
    return tags;
}

trd_status trd_tag_choose(const trd_listing *files, const char *tag, const char **file,
                          trd_error *error)
{
    int found = search(files, tag, file);
    if (found == 1)
        return TRD_OK;
    if (found > 1)
        return TRD_FAIL(error, TRD_INVALID, "several of its files are %s; choose one of %s", tag,
                        trd_tags_in(files, tag).text);
    trd_names all = trd_tags_in(files, NULL);
    if (!all.text[0])
        return TRD_FAIL(error, TRD_INVALID,
                        "it has no GGUF file; leave out \":%s\", or name a model that has", tag);
    return TRD_FAIL(error, TRD_INVALID, "it has no %s file; choose one of %s", tag, all.text);
}

int trd_count_parts(const char *file)
{
    const char *part = ending_of(file);
    return part ? (int)strtol(part + COUNT_AT, NULL, 10) : 1;
}

trd_status trd_name_part(const char *first, int part, char name[PATH_MAX], trd_error *error)
{
    return trd_format_path(name, error, "%.*s-%05d-of-%05d%s", (int)stem_of(first), first, part,
                           trd_count_parts(first), extension);
}
