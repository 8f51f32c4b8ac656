// The window and the terminal's map paint blocks with this, and it needs neither Lua nor a device.
#include "../../bindings/chronicle/paint.c" // NOLINT(bugprone-suspicious-include): it is in no library

#include <setjmp.h>
#include <stdarg.h>

#include <cmocka.h>

enum { WIDTH = 20, CELL_BYTES = 100 };

typedef struct {
    uint64_t offset, size;
    unsigned flags;
} test_range;

static char symbol_of(cell painted) {
    if (painted.marks & CELL_ALIASED) return 'A';
    if (painted.fill < CELL_FULL) return painted.fill ? '+' : '.';
    return painted.main_flags & SPAN_HEAP ? 'h' : '#';
}

static void expect_row(const char *picture, const test_range *ranges, size_t count) {
    cell cells[WIDTH] = {0};
    cell_row row = {.cells = cells, .width = WIDTH, .size = (uint64_t)WIDTH * CELL_BYTES};
    for (size_t i = 0; i < count; i++)
        paint_range(&row, ranges[i].offset, ranges[i].size, ranges[i].flags);
    char symbols[WIDTH + 1] = "";
    for (size_t i = 0; i < WIDTH; i++)
        symbols[i] = symbol_of(cells[i]);
    assert_string_equal(symbols, picture);
}

static void ranges_that_only_touch_are_no_aliases(void **state) {
    (void)state;
    const test_range ranges[] = {{0, 250, 0}, {250, 250, 0}, {900, 50, 0}};
    expect_row("#####....+..........", ranges, COUNT_OF(ranges));
}

static void shared_bytes_are_aliased(void **state) {
    (void)state;
    const test_range ranges[] = {{0, 1000, 0}, {200, 200, 0}, {800, 600, 0}, {1700, 300, 0}};
    expect_row("##AA####AA####...###", ranges, COUNT_OF(ranges));
}

static void shared_bytes_fill_a_cell_only_once(void **state) {
    (void)state;
    cell only = {0};
    cell_row row = {.cells = &only, .width = 1, .size = 100};
    paint_range(&row, 0, 60, 0);
    paint_range(&row, 0, 60, 0);
    assert_true(only.fill < CELL_FULL);
}

static void a_resource_is_no_alias_of_its_heap(void **state) {
    (void)state;
    const test_range ranges[] = {{0, 1200, SPAN_HEAP}, {200, 400, 0}, {400, 400, 0}};
    expect_row("hh##AA##hhhh........", ranges, COUNT_OF(ranges));
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(ranges_that_only_touch_are_no_aliases),
        cmocka_unit_test(shared_bytes_are_aliased),
        cmocka_unit_test(shared_bytes_fill_a_cell_only_once),
        cmocka_unit_test(a_resource_is_no_alias_of_its_heap),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
