#include "base/api.h"
#include "base/map.h"

#include <setjmp.h>
#include <stdarg.h>

#include <cmocka.h>

// Few keys and many changes make long runs of entries, which wrap around the table's end and are closed up
// again.
static void agrees_with_an_array(void **state) {
    (void)state;
    enum { KEYS = 500 };
    static char values[KEYS];
    uint64_t keys[KEYS];
    bool present[KEYS] = {0};
    churn_rng rng = {1};
    for (size_t i = 0; i < KEYS; i++)
        keys[i] = i % 2 ? churn_rng_next(&rng) : i;

    hash_map map = {0};
    size_t count = 0;
    for (int step = 0; step < 200000; step++) {
        size_t i = churn_rng_upto(&rng, KEYS - 1);
        assert_ptr_equal(churn_map_find(&map, keys[i]), present[i] ? &values[i] : NULL);
        if (present[i]) {
            assert_ptr_equal(churn_map_remove(&map, keys[i]), &values[i]);
        } else {
            assert_null(churn_map_remove(&map, keys[i]));
            assert_true(churn_map_insert(&map, keys[i], &values[i]));
        }
        present[i] = !present[i];
        count = present[i] ? count + 1 : count - 1;
        assert_int_equal(map.count, count);
    }
    churn_map_free(&map);
}

int main(void) {
    const struct CMUnitTest tests[] = {cmocka_unit_test(agrees_with_an_array)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
