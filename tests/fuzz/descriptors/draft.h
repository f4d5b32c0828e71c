// A draft: an operator's descriptor that has no memory yet. It starts as one of the cases of
// `treadle check` and is then edited at will, so a new operator is fuzzed once it has cases.
#ifndef TRD_TESTS_FUZZ_DESCRIPTORS_DRAFT_H
#define TRD_TESTS_FUZZ_DESCRIPTORS_DRAFT_H

#include "common/numbers.h"
#include "treadle/experimental.h"

enum { DESC_ROOM = 4096, MOST_FIELDS = 16, MOST_MATRICES = 2, MOST_POKES = 8 };

// A tensor field of the descriptor, which may be left out.
typedef struct field {
    size_t at; // in the descriptor
    bool is_output;
    size_t home;    // the field whose buffer it lies in
    int64_t spare;  // bytes that its own buffer has beyond what the tensors in it need
    bool homeless;  // it gets no buffer
    uint8_t filler; // see contents.h
} field;

// A field for weights.
typedef struct matrix {
    size_t at;
    bool given;
    trd_weights_desc desc; // of its pointers, only whether they are NULL counts
    uint8_t filler, misalignment;
} matrix;

// An element that is set after its tensor is filled.
typedef struct poke {
    size_t field, index;
    int64_t value;
} poke;

typedef struct draft {
    union {
        trd_op op;
        unsigned char bytes[DESC_ROOM];
    };
    size_t size; // of today's descriptor, whatever its stamp says
    field fields[MOST_FIELDS];
    matrix matrices[MOST_MATRICES];
    poke pokes[MOST_POKES];
    size_t field_count, matrix_count, poke_count;
} draft;

// Operators, and the cases in the tables of one.
size_t count_operators(void);
size_t count_cases(size_t operator_index);

// A number past the operator's cases is the seed of a random one.
void draft_start(draft *d, size_t operator_index, size_t number);

static inline trd_tensor *tensor_at(draft *d, size_t index)
{
    return (trd_tensor *)(d->bytes + d->fields[index].at);
}

// The axes that a tensor has room for, whatever its rank says.
static inline int32_t axes_of(const trd_tensor *tensor)
{
    return (int32_t)trd_clamp(tensor->rank, 0, TRD_MAX_RANK);
}

// The byte after a tensor's last element, or UINT64_MAX if no buffer could hold it.
uint64_t end_of(const trd_tensor *tensor);

// Any four bytes make an edit.
typedef struct edit {
    uint8_t kind, target, part, value;
} edit;

void draft_edit(draft *d, edit e);

// Makes it one that gives all the axes of some length another, which is next to none or enormous.
edit extreme_edit(edit e);

// The numbers that edits bring: small ones, powers of two and their neighbours, and extremes.
int64_t edge_number(uint8_t index);
float edge_float(uint8_t index);

// Leaves the call fewer rows, tokens or sequences, as a plan allows. False if it has none to lose.
bool draft_shorten(draft *d, uint8_t how);

#endif
