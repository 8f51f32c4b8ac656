// Paints the ranges of one block as a row of cells: pixels in the window, characters in a terminal.
#ifndef CHURN_CHRONICLE_PAINT_H
#define CHURN_CHRONICLE_PAINT_H

#include "spans.h"

enum { CELL_FULL = 8 };

typedef enum {
    CELL_RANGE_START = 1 << 0, // of a range that is wide enough to be outlined
    CELL_RANGE_END = 1 << 1,
    CELL_ALIASED = 1 << 2, // two ranges share bytes here
} cell_mark;

// summary/cells.lua reads the same four bytes.
typedef struct {
    uint8_t main_flags; // the span_flag bits of the range that fills most of the cell
    uint8_t all_flags;  // those of every range in it
    uint8_t fill;       // in eighths; 0 only if all of the cell is free, CELL_FULL only if none of it is
    uint8_t marks;      // cell_mark bits
} cell;

// Set the first three fields, and zero the rest and the cells.
typedef struct {
    cell *cells;
    uint32_t width; // may be 0
    uint64_t size;  // of the block

    uint64_t covered;      // the furthest end of a range so far
    uint64_t resource_end; // the same, without the heaps that a script places resources in
    // Ranges come in order, so only the latest cell can still be filled further.
    uint64_t latest_cell, latest_bytes, latest_largest_part;
} cell_row;

// Ranges must come in order of offset, and may overlap. `flags` are span_flag bits.
void paint_range(cell_row *row, uint64_t offset, uint64_t size, unsigned flags);

#endif
