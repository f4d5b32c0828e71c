// A short call cannot afford a pass to combine its parts. So the groups count their arrivals, and
// the last one of a tile merges them: in a fixed order, so the bits do not depend on which it is.
//
// No group waits for another. Each store and load of a partial result is coherent in the queue
// family by itself (see PARTIAL_MEMORY), so the barriers and the count have only to order them.

layout(buffer_reference, std430, buffer_reference_align = 4) buffer Counters { uint at[]; };

shared uint arrived_before;

#define SHARED_AND_BUFFERS gl_StorageSemanticsShared | gl_StorageSemanticsBuffer
#define full_barrier()                                                                             \
    controlBarrier(gl_ScopeWorkgroup, gl_ScopeWorkgroup, SHARED_AND_BUFFERS,                       \
                   gl_SemanticsAcquireRelease)

bool arrives_last()
{
    full_barrier(); // the group's partial results are written
    uint shift = work.counter % 4 * 8;
    if (thread_index() == 0)
        arrived_before =
            atomicAdd(Counters(uint64_t(stored) + TRD_COUNTERS_AT).at[work.counter / 4], 1 << shift,
                      gl_ScopeQueueFamily, gl_StorageSemanticsBuffer, gl_SemanticsAcquireRelease);
    full_barrier(); // the count is, and with it those of the groups before
    return (arrived_before >> shift & 0xFF) == work.parts - 1;
}

void merge_if_last()
{
    if ((p.batch.duties & TRD_COMBINES) == 0 || !work.is_partial || !arrives_last())
        return;
    const uint ROW_QUADS = value_width / 4;
    uint step = p.batch.kv_heads * p.batch.partial_rows, first = work.partial - work.part * step;
    for (uint at = thread_index(); at < work.rows * ROW_QUADS; at += THREADS) {
        uint row = at / ROW_QUADS;
        merge_quad(Parts(first + row, step, work.parts), at % ROW_QUADS * 4,
                   row_address(p.result, row), row_address(p.lse, row));
    }
}
