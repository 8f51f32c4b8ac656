// The layer's choice of real memory types, on devices that the tests do not have.
#include "../../layer/type_map.h"
#include "profile/api.h"

#include <setjmp.h>
#include <stdarg.h>

#include <cmocka.h>

enum {
    LOCAL = CHURN_DEVICE_LOCAL,
    VISIBLE = CHURN_HOST_VISIBLE,
    MAPPABLE = VISIBLE | CHURN_HOST_COHERENT,
    CACHED = CHURN_HOST_CACHED
};

// A discrete GPU with a small BAR. Its optimal images go only in type 1.
static const VkPhysicalDeviceMemoryProperties discrete = {
    .memoryTypeCount = 5,
    .memoryTypes = {{0, 1}, {LOCAL, 0}, {MAPPABLE, 1}, {MAPPABLE | CACHED, 1}, {LOCAL | MAPPABLE, 2}},
    .memoryHeapCount = 3,
    .memoryHeaps = {{8 * CHURN_GIB, 1}, {16 * CHURN_GIB, 0}, {256 * CHURN_MIB, 1}}};
static const VkPhysicalDeviceProperties properties = {.deviceType = VK_PHYSICAL_DEVICE_TYPE_DISCRETE_GPU,
                                                      .limits.bufferImageGranularity = 1024};
static const resource_traits image = {.is_image = true, .is_optimal = true};

static void types_get_their_like_and_bits_follow(void **state) {
    (void)state;
    vkchurn_profile profile = {
        .heap_count = 3,
        .type_count = 5,
        .heaps = {{16 * CHURN_GIB, true}, {32 * CHURN_GIB, false}, {256 * CHURN_MIB, true}},
        .types = {{0, LOCAL},
                  {1, MAPPABLE},
                  {2, LOCAL | MAPPABLE},
                  {1, VISIBLE | CACHED},
                  {0, LOCAL | CHURN_DEVICE_COHERENT | CHURN_RESERVED}},
        .granularity = 1};
    type_map map = map_types(&profile, &discrete, &properties);
    assert_memory_equal(map.real_types, ((uint32_t[]){1, 2, 4, 3, 1}), 5 * sizeof(uint32_t));
    assert_int_equal(shown_type_bits(&map, 0x1F, (resource_traits){0}), 0xF);

    // The application may put a buffer right beside the image, so the image takes whole real pages.
    VkMemoryRequirements needs = {.size = 512, .alignment = 512, .memoryTypeBits = 1 << 1};
    show_requirements(&map, image, &needs);
    assert_true(needs.size == 1024 && needs.alignment == 1024 && needs.memoryTypeBits == 1);
}

static void unified_memory_is_played_on_the_host_and_still_takes_images(void **state) {
    (void)state;
    vkchurn_profile profile = {.heap_count = 1,
                               .type_count = 2,
                               .heaps = {{12 * CHURN_GIB, true}},
                               .types = {{0, LOCAL | MAPPABLE}, {0, LOCAL | VISIBLE | CACHED}},
                               .granularity = 1024};
    type_map map = map_types(&profile, &discrete, &properties);
    assert_memory_equal(map.real_types, ((uint32_t[]){2, 3}), 2 * sizeof(uint32_t));
    assert_int_equal(shown_type_bits(&map, 1 << 1, image), 3);
    assert_int_equal(closest_real_type(&map, 0, 1 << 1), 1);
    assert_int_equal(shown_type_bits(&map, 1 << 1, (resource_traits){0}), 0);
}

static void a_device_with_its_own_profile_is_left_as_it_is(void **state) {
    (void)state;
    vkchurn_profile profile = {.heap_count = 3, .type_count = 5, .granularity = 1024};
    for (uint32_t type = 0; type < profile.type_count; type++) {
        profile.types[type].heap = discrete.memoryTypes[type].heapIndex;
        profile.types[type].flags = discrete.memoryTypes[type].propertyFlags;
    }
    type_map map = map_types(&profile, &discrete, &properties);
    for (uint32_t bits = 0; bits < 1U << profile.type_count; bits++)
        assert_int_equal(shown_type_bits(&map, bits, image), bits);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(types_get_their_like_and_bits_follow),
        cmocka_unit_test(unified_memory_is_played_on_the_host_and_still_takes_images),
        cmocka_unit_test(a_device_with_its_own_profile_is_left_as_it_is)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
