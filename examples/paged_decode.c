// Decoding from a paged cache, as an engine does it. Three prompts are written to the cache. Then
// one command list, recorded once, adds a token to each sequence and attends, step after step.
// Random numbers stand in for a model's queries, keys and values.
//
//     $ build/examples/paged_decode
//     step 0: lengths 6 32 16 in 4 pages, agrees with dense attention
//     step 1: lengths 7 33 17 in 6 pages, agrees with dense attention
//     step 2: lengths 8 34 18 in 6 pages, agrees with dense attention
#include <math.h>
#include <stddef.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include <treadle/treadle.h>

enum { SEQUENCES = 3, STEPS = 3, HEADS = 8, KV_HEADS = 2, WIDTH = 64 };
enum { PAGES = 8, PAGE_SIZE = 16, TABLE_SIZE = 3, LONGEST = TABLE_SIZE * PAGE_SIZE };

static const int prompt_lengths[SEQUENCES] = {5, 31, 15};

// What changes from step to step lies in one buffer that both the host and the device can reach.
typedef struct shared {
    float q[SEQUENCES][HEADS][WIDTH];
    float k[SEQUENCES][KV_HEADS][WIDTH], v[SEQUENCES][KV_HEADS][WIDTH];
    float out[SEQUENCES][HEADS][WIDTH], dense_out[SEQUENCES][HEADS][WIDTH];
    // Every token's keys and values: the prompts are written from here, and the check reads them.
    float all_k[SEQUENCES][LONGEST][KV_HEADS][WIDTH], all_v[SEQUENCES][LONGEST][KV_HEADS][WIDTH];
    int32_t prompt_slots[SEQUENCES][LONGEST], slots[SEQUENCES];
    int32_t tables[SEQUENCES][TABLE_SIZE], lengths[SEQUENCES];
} shared;

static trd_error error;
static trd_device *device;
static trd_buffer *shared_buffer;
static shared *host;
static trd_tensor k_cache, v_cache;
static int32_t pages_used;

// A member of `shared` as a tensor of the given shape.
#define VIEW(member, type, ...)                                                                    \
    trd_tensor_of(shared_buffer, offsetof(shared, member), type,                                   \
                  sizeof((int64_t[]){__VA_ARGS__}) / sizeof(int64_t), (int64_t[]){__VA_ARGS__})

static void must(trd_status status)
{
    if (status != TRD_OK) {
        fprintf(stderr, "%s\n", error.message);
        exit(EXIT_FAILURE);
    }
}

static void randomize(float (*heads)[WIDTH], int count)
{
    for (int i = 0; i < count * WIDTH; i++)
        heads[i / WIDTH][i % WIDTH] = (float)(rand() % 2001 - 1000) / 500;
}

// Token-major. With TRD_F16 it would take half the memory, and with TRD_E4M3 a quarter.
static trd_tensor new_cache(void)
{
    trd_type type = TRD_F32;
    trd_buffer *buffer;
    must(trd_buffer_create(device, trd_type_size(type) * PAGES * PAGE_SIZE * KV_HEADS * WIDTH,
                           TRD_MEMORY_DEVICE, &buffer, &error));
    return trd_tensor_of(buffer, 0, type, 4, (int64_t[]){PAGES, PAGE_SIZE, KV_HEADS, WIDTH});
}

// Makes up a sequence's next token and returns its slot, taking a new page if the last is full.
static int32_t add_token(int sequence)
{
    int32_t token = host->lengths[sequence]++;
    randomize(host->all_k[sequence][token], KV_HEADS);
    randomize(host->all_v[sequence][token], KV_HEADS);
    int32_t *page = &host->tables[sequence][token / PAGE_SIZE];
    if (token % PAGE_SIZE == 0)
        *page = pages_used++;
    return *page * PAGE_SIZE + token % PAGE_SIZE;
}

static trd_cache_write_desc cache_write(trd_tensor k, trd_tensor v, trd_tensor slots)
{
    trd_cache_write_desc write;
    trd_op_init(&write.op, TRD_OP_CACHE_WRITE, sizeof write);
    write.k = k;
    write.v = v;
    write.slots = slots;
    write.k_cache = k_cache;
    write.v_cache = v_cache;
    return write;
}

// One launch for all the prompts. A slot of -1 skips the padding after each.
static void write_prompts(void)
{
    for (int s = 0; s < SEQUENCES; s++)
        for (int token = 0; token < LONGEST; token++)
            host->prompt_slots[s][token] = token < prompt_lengths[s] ? add_token(s) : -1;
    trd_cache_write_desc write =
        cache_write(VIEW(all_k, TRD_F32, SEQUENCES * LONGEST, KV_HEADS, WIDTH),
                    VIEW(all_v, TRD_F32, SEQUENCES * LONGEST, KV_HEADS, WIDTH),
                    VIEW(prompt_slots, TRD_I32, SEQUENCES * LONGEST));
    must(trd_launch(device, NULL, &write.op, &error));
    must(trd_device_wait(device, &error));
}

// Slots, tables and lengths are read on the device at each submission, so one list serves for good.
static trd_commands *record_step(void)
{
    trd_cache_write_desc write =
        cache_write(VIEW(k, TRD_F32, SEQUENCES, KV_HEADS, WIDTH),
                    VIEW(v, TRD_F32, SEQUENCES, KV_HEADS, WIDTH), VIEW(slots, TRD_I32, SEQUENCES));

    trd_paged_attention_desc attend;
    trd_op_init(&attend.op, TRD_OP_PAGED_ATTENTION, sizeof attend);
    attend.q = VIEW(q, TRD_F32, SEQUENCES, HEADS, WIDTH);
    attend.k_cache = k_cache;
    attend.v_cache = v_cache;
    attend.page_tables = VIEW(tables, TRD_I32, SEQUENCES, TABLE_SIZE);
    attend.kv_lengths = VIEW(lengths, TRD_I32, SEQUENCES);
    attend.out = VIEW(out, TRD_F32, SEQUENCES, HEADS, WIDTH);

    trd_commands *step;
    must(trd_commands_create(device, &step, &error));
    must(trd_record(step, NULL, &write.op, &error));
    must(trd_record(step, NULL, &attend.op, &error));
    return step;
}

static void decode(trd_commands *step)
{
    for (int s = 0; s < SEQUENCES; s++) {
        int32_t token = host->lengths[s];
        host->slots[s] = add_token(s);
        memcpy(host->k[s], host->all_k[s][token], sizeof host->k[s]);
        memcpy(host->v[s], host->all_v[s][token], sizeof host->v[s]);
        randomize(host->q[s], HEADS);
    }
    must(trd_commands_submit(step, &error));
    must(trd_commands_wait(step, &error));
}

static bool agrees_with_dense_attention(void)
{
    trd_attention_desc dense;
    trd_op_init(&dense.op, TRD_OP_ATTENTION, sizeof dense);
    dense.q = VIEW(q, TRD_F32, SEQUENCES, 1, HEADS, WIDTH);
    dense.k = VIEW(all_k, TRD_F32, SEQUENCES, LONGEST, KV_HEADS, WIDTH);
    dense.v = VIEW(all_v, TRD_F32, SEQUENCES, LONGEST, KV_HEADS, WIDTH);
    dense.kv_lengths = VIEW(lengths, TRD_I32, SEQUENCES);
    dense.out = VIEW(dense_out, TRD_F32, SEQUENCES, 1, HEADS, WIDTH);
    must(trd_launch(device, NULL, &dense.op, &error));
    must(trd_device_wait(device, &error));

    bool agrees = true;
    for (int s = 0; s < SEQUENCES; s++)
        for (int head = 0; head < HEADS; head++)
            for (int i = 0; i < WIDTH; i++)
                agrees &= fabsf(host->out[s][head][i] - host->dense_out[s][head][i]) < 1e-4F;
    return agrees;
}

int main(void)
{
    must(trd_device_open(NULL, &device, &error));
    must(trd_buffer_create(device, sizeof *host, TRD_MEMORY_HOST, &shared_buffer, &error));
    host = memset(trd_buffer_host(shared_buffer), 0, sizeof *host);
    k_cache = new_cache();
    v_cache = new_cache();

    write_prompts();
    trd_commands *step = record_step();
    bool agrees = true;
    for (int i = 0; i < STEPS && agrees; i++) {
        decode(step);
        agrees = agrees_with_dense_attention();
        printf("step %d: lengths %d %d %d in %d pages, %s dense attention\n", i, host->lengths[0],
               host->lengths[1], host->lengths[2], pages_used,
               agrees ? "agrees with" : "DIFFERS from");
    }

    trd_commands_destroy(step);
    trd_buffer_destroy(v_cache.buffer);
    trd_buffer_destroy(k_cache.buffer);
    trd_buffer_destroy(shared_buffer);
    trd_device_close(device);
    return agrees ? EXIT_SUCCESS : EXIT_FAILURE;
}
