// Finding a row of a trd_row_space.
Row row_at(trd_rows rows, trd_row_space space, uint index, uint type)
{
    uint64_t address = rows.address;
    [[unroll]] for (uint axis = 0; axis < TRD_ROW_AXES; axis++) {
        if (axis + 1 < space.axes) {
            address += rows.strides[axis] * (index % space.shape[axis]);
            index /= space.shape[axis];
        } else if (axis + 1 == space.axes) {
            address += rows.strides[axis] * index;
        }
    }
    return Row(address, rows.step, space.width, type, QUADS);
}
