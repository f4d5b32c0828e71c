// Each thread reads a chunk of texts, tokenizes it, and waits for its turn to write. Texts that are
// not from a regular file go one at a time on one thread, as their writer may wait for each answer.
#include "cli/token_lines.h"

#include <pthread.h>

#include "cli/decimal.h"
#include "common/array.h"
#include "common/fail.h"
#include "common/numbers.h"

enum {
    CHUNK_TEXTS = 1024, // times MOST_THREADS, still few enough for trd_texts_blame
    CHUNK_BYTES = 32768,
    MOST_THREADS = 64,
};

typedef struct flow {
    const trd_tokenizer *tokenizer;
    bool from_file;

    pthread_mutex_t reading; // guards these three
    trd_texts *texts;
    uint64_t texts_read;
    bool ended;

    pthread_mutex_t writing; // and this the rest
    pthread_cond_t written;
    trd_output *output;
    uint64_t texts_written;
    trd_status status;
    trd_error *error;
} flow;

typedef struct chunk {
    uint64_t first;
    size_t count, ends[CHUNK_TEXTS];
    TRD_ARRAY(char) texts, lines;
    trd_status status; // of the text after those that have lines
    trd_error error;
} chunk;

static trd_status read_texts(flow *f, chunk *c)
{
    while (c->count < (f->from_file ? CHUNK_TEXTS : 1) && c->texts.count < CHUNK_BYTES) {
        const char *text;
        size_t length;
        TRD_TRY(trd_texts_next(f->texts, &text, &length, &c->error));
        if ((f->ended = !text))
            break;
        if (!TRD_RESERVE(c->texts, length + 1))
            return TRD_NO_MEMORY(&c->error);
        memcpy(c->texts.items + c->texts.count, text, length);
        c->ends[c->count++] = c->texts.count += length;
    }
    return TRD_OK;
}

// False if there is nothing more to do.
static bool read_chunk(flow *f, chunk *c)
{
    c->count = c->texts.count = c->lines.count = 0;
    pthread_mutex_lock(&f->reading);
    c->first = f->texts_read;
    c->status = f->ended ? TRD_OK : read_texts(f, c);
    f->ended |= c->status != TRD_OK;
    f->texts_read += c->count;
    pthread_mutex_unlock(&f->reading);
    return c->count > 0 || c->status != TRD_OK;
}

static trd_status add_line(chunk *c, const trd_tokens *tokens)
{
    if (!TRD_RESERVE(c->lines, (tokens->count + 1) * (2 + TRD_DECIMAL_ROOM)))
        return TRD_NO_MEMORY(&c->error);
    char *to = stpcpy(c->lines.items + c->lines.count, "[");
    for (size_t i = 0; i < tokens->count; i++)
        to = trd_put_integer(i ? stpcpy(to, ", ") : to, (uint64_t)tokens->ids[i]);
    c->lines.count = (size_t)(stpcpy(to, "]\n") - c->lines.items);
    return TRD_OK;
}

static trd_status make_lines(const flow *f, chunk *c)
{
    for (size_t i = 0, start = 0; i < c->count; start = c->ends[i++]) {
        trd_tokens tokens;
        if (trd_tokenize(f->tokenizer, c->texts.items + start, c->ends[i] - start, NULL, &tokens,
                         &c->error) != TRD_OK)
            return trd_texts_blame(f->texts, c->first + i, &c->error);
        trd_status status = add_line(c, &tokens);
        trd_tokens_free(&tokens);
        TRD_TRY(status);
    }
    return c->status;
}

static trd_status write_lines(const flow *f, const chunk *c)
{
    if (c->lines.count > 0)
        TRD_TRY(trd_output_write(f->output, c->lines.items, c->lines.count, f->error));
    if (c->status != TRD_OK) {
        *f->error = c->error;
        return c->status;
    }
    return trd_texts_share(f->texts, c->first) < 0 ? trd_output_flush(f->output, f->error) : TRD_OK;
}

// Reads, tokenizes and writes a chunk. False once this thread should stop.
static bool pass_chunk(flow *f, chunk *c)
{
    if (!read_chunk(f, c))
        return false;
    c->status = make_lines(f, c);
    pthread_mutex_lock(&f->writing);
    while (f->texts_written != c->first)
        pthread_cond_wait(&f->written, &f->writing);
    if (f->status == TRD_OK)
        f->status = write_lines(f, c);
    f->texts_written += c->count;
    bool going = f->status == TRD_OK;
    pthread_mutex_unlock(&f->writing);
    pthread_cond_broadcast(&f->written);
    return going;
}

static void *pass_chunks(void *f)
{
    chunk c = {0};
    while (pass_chunk(f, &c))
        continue;
    free(c.texts.items);
    free(c.lines.items);
    return NULL;
}

static uint32_t default_threads(void)
{
    trd_device_desc desc;
    trd_device_desc_init(&desc, sizeof desc);
    desc.name = "cpu";
    trd_device *cpu;
    if (trd_device_open(&desc, &cpu, NULL) != TRD_OK)
        return 1;
    uint32_t threads = trd_device_get_info(cpu)->threads;
    trd_device_close(cpu);
    return threads;
}

trd_status trd_write_token_lines(const trd_tokenizer *tokenizer, trd_texts *texts, uint32_t threads,
                                 trd_output *output, trd_error *error)
{
    flow f = {
        .tokenizer = tokenizer,
        .from_file = trd_texts_can_rewind(texts),
        .reading = PTHREAD_MUTEX_INITIALIZER,
        .texts = texts,
        .writing = PTHREAD_MUTEX_INITIALIZER,
        .written = PTHREAD_COND_INITIALIZER,
        .output = output,
        .error = error,
    };
    int64_t wanted = f.from_file ? trd_min(threads ? threads : default_threads(), MOST_THREADS) : 1;
    pthread_t others[MOST_THREADS];
    int64_t started = 0; // any that cannot start only make it slower
    while (started + 1 < wanted && pthread_create(&others[started], NULL, pass_chunks, &f) == 0)
        started++;
    pass_chunks(&f);
    while (started > 0)
        pthread_join(others[--started], NULL);
    pthread_cond_destroy(&f.written);
    pthread_mutex_destroy(&f.writing);
    pthread_mutex_destroy(&f.reading);
    return f.status;
}
