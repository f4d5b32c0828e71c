// Moves lines into and out of the columns of a panel, a square of vectors at a time.
#include "kernels/simd/panel.h"

TRD_INLINE trd_line column_at(const trd_columns *columns, int64_t index)
{
    trd_line line = columns->first;
    line.address =
        columns->addresses ? columns->addresses[index] : line.address + index * columns->stride;
    return line;
}

// Fills rows while whole vectors lie side by side, and returns where it stopped.
TRD_INLINE int64_t read_whole_squares(float *panel, trd_columns from, int column, trd_type type)
{
    int64_t row = 0;
    for (; row < from.first.direct; row += TRD_LANES) {
        trd_vec square[TRD_LANES];
        TRD_UNROLL
        for (int i = 0; i < TRD_LANES; i++) {
            uint64_t address = column_at(&from, column + i).address + row * trd_bytes_of(type);
            square[i] = trd_load_as(trd_pointer(address), type);
        }
        trd_transpose_square(square);
        TRD_UNROLL
        for (int i = 0; i < TRD_LANES; i++)
            trd_store(panel + (row + i) * TRD_CPU_PANEL + column, square[i]);
    }
    return row;
}

void trd_panel_read(float *panel, const trd_columns *from)
{
    trd_type type = from->first.type;
    for (int column = 0; column < TRD_CPU_PANEL; column += TRD_LANES) {
        int64_t present = trd_min(from->count - column, TRD_LANES);
        int64_t row = present < TRD_LANES ? 0
                      : type == TRD_F32   ? read_whole_squares(panel, *from, column, TRD_F32)
                      : type == TRD_F16   ? read_whole_squares(panel, *from, column, TRD_F16)
                                          : read_whole_squares(panel, *from, column, TRD_BF16);
        for (; row < from->first.count; row += TRD_LANES) {
            trd_vec square[TRD_LANES];
            for (int i = 0; i < TRD_LANES; i++)
                square[i] = i < present ? trd_read(column_at(from, column + i), row) : trd_splat(0);
            trd_transpose_square(square);
            for (int i = 0; i < TRD_LANES; i++)
                trd_store(panel + (row + i) * TRD_CPU_PANEL + column, square[i]);
        }
    }
}

void trd_panel_write(const trd_columns *to, const float *panel)
{
    for (int column = 0; column < to->count; column += TRD_LANES) {
        for (int64_t row = 0; row < to->first.count; row += TRD_LANES) {
            trd_vec square[TRD_LANES];
            TRD_UNROLL
            for (int i = 0; i < TRD_LANES; i++)
                square[i] = trd_load(panel + (row + i) * TRD_CPU_PANEL + column);
            trd_transpose_square(square);
            for (int i = 0; i < trd_min(to->count - column, TRD_LANES); i++)
                trd_write(column_at(to, column + i), row, square[i]);
        }
    }
}
