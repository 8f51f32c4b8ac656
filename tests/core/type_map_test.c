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

// The layer reads mapped memory, so all of that is cached.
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
    type_map map = map_types(&profile, &discrete, &properties, false);
    assert_memory_equal(map.real_types, ((uint32_t[]){1, 3, 3, 3, 1}), 5 * sizeof(uint32_t));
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
    type_map map = map_types(&profile, &discrete, &properties, false);
    assert_memory_equal(map.real_types, ((uint32_t[]){3, 3}), 2 * sizeof(uint32_t));
    assert_int_equal(shown_type_bits(&map, 1 << 1, image), 3);
    assert_int_equal(closest_real_type(&map, 0, 1 << 1), 1);
}

static void a_device_with_its_own_profile_is_left_as_it_is(void **state) {
    (void)state;
    vkchurn_profile profile = {.heap_count = 3, .type_count = 5, .granularity = 1024};
    for (uint32_t type = 0; type < profile.type_count; type++) {
        profile.types[type].heap = discrete.memoryTypes[type].heapIndex;
        profile.types[type].flags = discrete.memoryTypes[type].propertyFlags;
    }
    type_map map = map_types(&profile, &discrete, &properties, false);
    for (uint32_t bits = 0; bits < 1U << profile.type_count; bits++)
        assert_int_equal(shown_type_bits(&map, bits, image), bits);
}

static void a_real_cards_repeats_stay_where_they_are(void **state) {
    (void)state;
    vkchurn_profile profile = {
        .heap_count = 1,
        .type_count = 4,
        .types = {{0, LOCAL}, {0, LOCAL | MAPPABLE}, {0, LOCAL}, {0, LOCAL | MAPPABLE}}};
    type_map map = map_types(&profile, &discrete, &properties, false);
    assert_int_equal(map.listed_count, 4);
    for (uint32_t index = 0; index < map.listed_count; index++)
        assert_int_equal(map.listed[index].memory_type, index);
}

// Some of these flags, each once, in a random order. The first two are always among them.
static uint32_t random_types(churn_rng *rng, uint32_t *out) {
    static const uint32_t flags[] = {LOCAL | MAPPABLE,
                                     MAPPABLE | CACHED,
                                     0,
                                     LOCAL,
                                     MAPPABLE,
                                     VISIBLE | CACHED,
                                     LOCAL | VISIBLE | CACHED,
                                     LOCAL | CHURN_LAZILY_ALLOCATED,
                                     LOCAL | CHURN_DEVICE_COHERENT};
    uint32_t count = 0;
    for (size_t i = 0; i < sizeof flags / sizeof *flags; i++) {
        if (i >= 2 && churn_rng_upto(rng, 1)) continue;
        uint64_t place = churn_rng_upto(rng, count);
        out[count] = flags[i];
        out[count++] = out[place];
        out[place] = flags[i];
    }
    return count;
}

static void assert_in_vulkans_order(const VkPhysicalDeviceMemoryProperties *shown, uint32_t count) {
    for (uint32_t later = 0; later < count; later++) {
        for (uint32_t earlier = 0; earlier < later; earlier++) {
            uint32_t first = shown->memoryTypes[earlier].propertyFlags,
                     second = shown->memoryTypes[later].propertyFlags;
            assert_int_not_equal(first & second, second);
            assert_false(first & ~second & CHURN_DEVICE_COHERENT);
        }
    }
}

static void any_profile_is_listed_in_order_and_offers_each_resource_a_type(void **state) {
    (void)state;
    // RADV's types. It repeats three of them for descriptor buffers.
    const VkPhysicalDeviceMemoryProperties radv = {.memoryTypeCount = 7,
                                                   .memoryTypes = {{LOCAL, 1},
                                                                   {LOCAL, 1},
                                                                   {MAPPABLE, 0},
                                                                   {LOCAL | MAPPABLE, 1},
                                                                   {LOCAL | MAPPABLE, 1},
                                                                   {MAPPABLE | CACHED, 0},
                                                                   {MAPPABLE | CACHED, 0}},
                                                   .memoryHeapCount = 2,
                                                   .memoryHeaps = {{32 * CHURN_GIB, 0}, {16 * CHURN_GIB, 1}}};
    churn_rng rng = {1};
    for (int round = 0; round < 300; round++) {
        uint32_t flags[VK_MAX_MEMORY_TYPES];
        vkchurn_profile profile = {
            .heap_count = 1, .type_count = random_types(&rng, flags), .heaps = {{CHURN_GIB, true}}};
        for (uint32_t type = 0; type < profile.type_count; type++)
            profile.types[type].flags = churn_memory_flags(flags[type]);
        type_map map = map_types(&profile, &radv, &properties, false);
        VkPhysicalDeviceMemoryProperties shown;
        show_listed_types(&map, &shown);
        assert_in_vulkans_order(&shown, profile.type_count);

        for (uint32_t real_bits = 1; real_bits < 1U << radv.memoryTypeCount; real_bits++) {
            resource_traits kinds[] = {
                {0}, image, {.is_import = true}, {.is_import = true, .is_host_pointer = true}};
            for (size_t kind = 0; kind < sizeof kinds / sizeof *kinds; kind++)
                assert_in_range(listed_type_bits(&map, real_bits, kinds[kind]), 1,
                                (1U << shown.memoryTypeCount) - 1);
        }
        // Each mappable type that a descriptor buffer is offered really can hold it, and there is one.
        uint32_t offered = listed_type_bits(&map, 0x52, (resource_traits){0}), mappable = 0;
        for (uint32_t index = 0; index < shown.memoryTypeCount; index++) {
            if (!(offered >> index & 1 && shown.memoryTypes[index].propertyFlags & VISIBLE)) continue;
            assert_true(0x52 >> map.listed[index].real_type & 1);
            mappable++;
        }
        assert_true(mappable);
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(types_get_their_like_and_bits_follow),
        cmocka_unit_test(unified_memory_is_played_on_the_host_and_still_takes_images),
        cmocka_unit_test(a_real_cards_repeats_stay_where_they_are),
        cmocka_unit_test(any_profile_is_listed_in_order_and_offers_each_resource_a_type),
        cmocka_unit_test(a_device_with_its_own_profile_is_left_as_it_is)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
