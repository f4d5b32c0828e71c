#include "fuzz/descriptors/scene.h"

#include <string.h>

#include "fuzz/descriptors/contents.h"
#include "fuzz/support.h"
#include "ops/matrix.h"
#include "ops/views.h"

enum { MOST_WEIGHTS = 1 << 16, BOOK_BYTES = 256 * sizeof(float) };

bool is_served(trd_status status, const trd_error *error)
{
    return status != TRD_OUT_OF_MEMORY && fuzz_ok(status, error);
}

// An array of the size that tensor.h asks for, and not a byte more.
static unsigned char *give_array(const void **array, const matrix *m, int64_t size, trd_type type)
{
    if (!*array)
        return NULL;
    unsigned char *memory = malloc(m->misalignment + (size_t)size);
    FUZZ_ASSERT(memory);
    fill(memory + m->misalignment, (size_t)size, type, m->filler);
    *array = memory + m->misalignment;
    return memory;
}

static int64_t count_blocks(int64_t count, int64_t block_size)
{
    return block_size > 0 && count > 0 ? (count - 1) / block_size + 1 : 0;
}

// The arrays of a shape that must be refused are empty.
static void make_weights(scene *s, size_t index, trd_weights_desc desc, int64_t count)
{
    const matrix *m = &s->draft.matrices[index];
    uint64_t size = (uint64_t)count * trd_type_size(desc.type);
    if (desc.format != TRD_FORMAT_PLAIN)
        trd_format_size(desc.format, desc.outputs, desc.inputs, &size, NULL);
    int64_t scales = desc.format == TRD_FORMAT_INT8 ? (count ? desc.outputs : 0)
                                                    : count_blocks(count, desc.block_size);
    bool nested = desc.nested_scales, bytes = desc.format == TRD_FORMAT_BLOCKWISE8;
    s->borrowed[index] = give_array(&desc.data, m, (int64_t)size, desc.format ? 0 : desc.type);
    unsigned char *arrays[] = {
        give_array(&desc.scales, m, nested ? scales : 4 * scales, nested ? 0 : TRD_F32),
        give_array(&desc.code_book, m, bytes ? BOOK_BYTES : BOOK_BYTES / 16, TRD_F32),
        give_array(&desc.nested_scales, m, 4 * count_blocks(scales, desc.nested_block_size),
                   TRD_F32),
        give_array(&desc.nested_code_book, m, BOOK_BYTES, TRD_F32),
    };
    trd_error error;
    is_served(trd_weights_create(s->device, &desc, &s->weights[index], &error), &error);
    for (size_t i = 0; i < TRD_COUNT(arrays); i++)
        free(arrays[i]);
    if (!desc.borrow) {
        free(s->borrowed[index]);
        s->borrowed[index] = NULL;
    }
}

// Large weights are slow to pack. On paper, where nothing reads them, they are made with no rows
// and then said to have all.
static void add_weights(scene *s, size_t index)
{
    const trd_weights_desc *whole = &s->draft.matrices[index].desc;
    trd_weights_desc desc; // as a program with that stamp would see it
    trd_weights_desc_init(&desc, sizeof desc);
    memcpy(&desc, whole, (size_t)trd_max(whole->size, sizeof whole->size));
    int64_t outputs = desc.outputs;
    bool valid = outputs >= 0 && outputs <= INT32_MAX && desc.inputs >= 0 && desc.inputs < 1 << 30;
    int64_t count = valid ? outputs * desc.inputs : 0;
    if (count <= MOST_WEIGHTS && (!valid || outputs <= MOST_WEIGHTS)) {
        make_weights(s, index, desc, count);
    } else if (!(s->device->backend.facts.caps.features & TRD_ON_CPU) &&
               (uint64_t)count <= s->device->info.max_buffer) {
        desc.outputs = 0;
        make_weights(s, index, desc, 0);
        if (s->weights[index])
            s->weights[index]->outputs = outputs;
    }
}

void scene_open(scene *s, trd_device *device, const draft *d)
{
    *s = (scene){.device = device, .draft = *d};
    for (size_t i = 0; i < d->matrix_count; i++) {
        if (d->matrices[i].given)
            add_weights(s, i);
        memcpy(s->draft.bytes + d->matrices[i].at, &s->weights[i], sizeof(trd_weights *));
    }
}

static void add_buffer(scene *s, size_t home)
{
    draft *d = &s->draft;
    uint64_t size = 0;
    bool used = false;
    for (size_t i = 0; i < d->field_count; i++) {
        if (d->fields[i].home != home || tensor_at(d, i)->type == TRD_NONE)
            continue;
        uint64_t end = end_of(tensor_at(d, i));
        size = end > size && end <= s->device->info.max_buffer ? end : size;
        used = true;
    }
    size = (uint64_t)trd_max((int64_t)size + d->fields[home].spare, 0);
    trd_error error;
    if (used)
        is_served(trd_buffer_create(s->device, size, TRD_MEMORY_HOST, &s->buffers[home], &error),
                  &error);
}

static void fill_buffer(scene *s, size_t home)
{
    draft *d = &s->draft;
    const trd_buffer *buffer = s->buffers[home];
    trd_type type = tensor_at(d, home)->type;
    fill(buffer->host, buffer->size, type, d->fields[home].filler);
    for (const poke *p = d->pokes; p < d->pokes + d->poke_count; p++)
        if (p->field == home)
            poke_element(buffer->host, buffer->size, type, p->index, p->value);
    if (!s->before[home])
        s->before[home] = malloc(buffer->size);
    FUZZ_ASSERT(s->before[home]);
    memcpy(s->before[home], buffer->host, buffer->size);
}

void scene_add_buffers(scene *s)
{
    draft *d = &s->draft;
    for (size_t i = 0; i < d->field_count; i++)
        add_buffer(s, i);
    for (size_t i = 0; i < d->field_count; i++)
        tensor_at(d, i)->buffer = d->fields[i].homeless ? NULL : s->buffers[d->fields[i].home];
}

void scene_fill(scene *s)
{
    for (size_t i = 0; i < s->draft.field_count; i++)
        if (s->buffers[i] && s->buffers[i]->host)
            fill_buffer(s, i);
}

// Puts back what an output's elements held.
static void restore(const trd_tensor *output, const unsigned char *before)
{
    int32_t last = output->rank - 1;
    int64_t run = output->strides[last] == 1 ? output->shape[last] : 1;
    size_t size = trd_type_size(output->type);
    for (int64_t first = 0; first < trd_elements(output); first += run) {
        uint64_t at = output->offset;
        for (int64_t axis = last, rest = first; axis >= 0; rest /= output->shape[axis--])
            at += (uint64_t)(rest % output->shape[axis] * output->strides[axis]) * size;
        memcpy((char *)output->buffer->host + at, before + at, (size_t)run * size);
    }
}

void scene_check_writes(scene *s)
{
    draft *d = &s->draft;
    for (size_t i = 0; i < d->field_count; i++) {
        const trd_tensor *tensor = tensor_at(d, i);
        if (d->fields[i].is_output && tensor->type && end_of(tensor) && tensor->buffer->host)
            restore(tensor, s->before[d->fields[i].home]);
    }
    for (size_t i = 0; i < d->field_count; i++)
        FUZZ_ASSERT(!s->before[i] ||
                    memcmp(s->buffers[i]->host, s->before[i], s->buffers[i]->size) == 0);
}

void scene_close(scene *s)
{
    for (size_t i = 0; i < MOST_FIELDS; i++) {
        trd_buffer_destroy(s->buffers[i]);
        free(s->before[i]);
    }
    for (size_t i = 0; i < MOST_MATRICES; i++) {
        trd_weights_destroy(s->weights[i]);
        free(s->borrowed[i]);
    }
}
