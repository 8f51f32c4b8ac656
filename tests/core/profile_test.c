// The rules of a profile, with no device.
#include "profile/api.h"

#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>

#include <cmocka.h>
#include <vulkan/vulkan_core.h>

static void flags_are_vulkans(void **state) {
    (void)state;
    assert_int_equal(CHURN_DEVICE_LOCAL, VK_MEMORY_PROPERTY_DEVICE_LOCAL_BIT);
    assert_int_equal(CHURN_HOST_VISIBLE, VK_MEMORY_PROPERTY_HOST_VISIBLE_BIT);
    assert_int_equal(CHURN_HOST_COHERENT, VK_MEMORY_PROPERTY_HOST_COHERENT_BIT);
    assert_int_equal(CHURN_HOST_CACHED, VK_MEMORY_PROPERTY_HOST_CACHED_BIT);
    assert_int_equal(CHURN_LAZILY_ALLOCATED, VK_MEMORY_PROPERTY_LAZILY_ALLOCATED_BIT);
    assert_int_equal(CHURN_PROTECTED, VK_MEMORY_PROPERTY_PROTECTED_BIT);
    assert_int_equal(CHURN_DEVICE_COHERENT, VK_MEMORY_PROPERTY_DEVICE_COHERENT_BIT_AMD);
    assert_int_equal(CHURN_DEVICE_UNCACHED, VK_MEMORY_PROPERTY_DEVICE_UNCACHED_BIT_AMD);
    assert_int_equal(CHURN_RDMA_CAPABLE, VK_MEMORY_PROPERTY_RDMA_CAPABLE_BIT_NV);
}

static void special_and_unknown_flags_reserve_a_type(void **state) {
    (void)state;
    assert_int_equal(churn_memory_flags(0xF), 0xF);
    assert_int_equal(churn_memory_flags(CHURN_PROTECTED), CHURN_PROTECTED | CHURN_RESERVED);
    assert_int_equal(churn_memory_flags(CHURN_DEVICE_LOCAL | 1 << 20), CHURN_DEVICE_LOCAL | CHURN_RESERVED);
}

static void every_mix_of_heaps_gets_a_type_for_each_residency(void **state) {
    (void)state;
    for (uint32_t device_local = 0; device_local < 1U << CHURN_MAX_HEAPS; device_local += 15) {
        churn_profile_desc desc = {.given.heap_count = CHURN_MAX_HEAPS, .device_local_given = UINT32_MAX};
        for (uint32_t i = 0; i < CHURN_MAX_HEAPS; i++) {
            desc.given.heaps[i].size = CHURN_GIB;
            desc.given.heaps[i].device_local = device_local >> i & 1;
        }
        churn_profile profile = {0};
        churn_profile_error error;
        assert_true(churn_overlay_profile(&desc, &profile, &error));
        assert_in_range(profile.type_count, CHURN_MAX_HEAPS, CHURN_MAX_TYPES);
        for (int residency = 0; residency < CHURN_RESIDENCIES; residency++)
            assert_true(churn_residency_type(&profile, (churn_residency)residency) >= 0);
    }
}

static void an_error_names_its_field(void **state) {
    (void)state;
    churn_profile_desc desc = {
        .given = {.heap_count = 2, .heaps = {{.size = 1}, {.size = CHURN_MAX_SIZE + 1}}}};
    churn_profile profile = {0};
    churn_profile_error error;
    assert_false(churn_overlay_profile(&desc, &profile, &error));
    assert_string_equal(error.key, "heaps");
    assert_int_equal(error.position, 2);

    desc.given = (churn_profile){.type_count = CHURN_MAX_TYPES + 1};
    assert_false(churn_overlay_profile(&desc, &profile, &error));
    assert_string_equal(error.message, "types: at most 32 are allowed");
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(flags_are_vulkans),
        cmocka_unit_test(special_and_unknown_flags_reserve_a_type),
        cmocka_unit_test(every_mix_of_heaps_gets_a_type_for_each_residency),
        cmocka_unit_test(an_error_names_its_field),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
