// Reflects the shaders of tests/core/reflect/, which make compiles into a folder beside this program.
#include "base/api.h"
#include "reflect/reach.h"

#include <inttypes.h>
#include <libgen.h>
#include <setjmp.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>

#include <cmocka.h>

#define VERTEX VK_SHADER_STAGE_VERTEX_BIT
#define FRAGMENT VK_SHADER_STAGE_FRAGMENT_BIT
#define COMPUTE VK_SHADER_STAGE_COMPUTE_BIT

typedef struct {
    uint32_t words[1 << 14];
    size_t count;
} compiled;

static const char *program_folder;

static const compiled *load(const char *name, const char *form) {
    static compiled module;
    char path[4096];
    snprintf(path, sizeof path, "%s/reflect/%s.%s.spv", program_folder, name, form);
    FILE *file = fopen(path, "rb");
    assert_non_null(file);
    module.count = fread(module.words, sizeof *module.words, COUNT_OF(module.words), file);
    fclose(file);
    assert_in_range(module.count, 1, COUNT_OF(module.words) - 1);
    return &module;
}

static VkPipelineShaderStageCreateInfo main_of(VkShaderStageFlagBits stage) {
    return (VkPipelineShaderStageCreateInfo){.stage = stage, .pName = "main"};
}

// Each descriptor is "SET.BINDING[ELEMENT]", and each of its accesses such as "r=16+4": r or w, then = for
// CERTAIN_BYTES, ~ for CERTAIN_RESOURCE or ? for POSSIBLE, then the offset and any size.
static void describe(const shader_reach *reach, FILE *text) {
    for (size_t i = 0; i < reach->accesses.count; i++) {
        const shader_access *access = &reach->accesses.items[i];
        if (i == 0 || access->set != access[-1].set || access->binding != access[-1].binding ||
            access->element != access[-1].element) {
            fprintf(text, " %u.%u", access->set, access->binding);
            if (access->element == ANY_ELEMENT)
                fputs("[any]", text);
            else if (access->element)
                fprintf(text, "[%u]", access->element);
        }
        fprintf(text, " %c%c%" PRIu64 "+", "rw"[access->writes], "?~="[access->certainty], access -> offset);
        if (access->size != VK_WHOLE_SIZE) fprintf(text, "%" PRIu64, access->size);
    }
    if (reach->possible_inputs || reach->certain_inputs)
        fprintf(text, " inputs ?%" PRIx64 " =%" PRIx64, reach->possible_inputs, reach->certain_inputs);
    if (reach->reads_by_address) fputs(" reads_by_address", text);
    if (reach->writes_by_address) fputs(" writes_by_address", text);
}

static void expect(const char *name, const char *form, VkPipelineShaderStageCreateInfo stage,
                   const char *expected) {
    const compiled *module = load(name, form);
    shader_reach reach;
    assert_true(churn_reflect(module->words, module->count, &stage, &reach));
    char found[1024] = {0};
    FILE *text = fmemopen(found, sizeof found - 1, "w");
    describe(&reach, text);
    fclose(text);
    array_free(&reach.accesses);
    if (strcmp(found + 1, expected) != 0) fail_msg("%s, %s:\n%s\nis not\n %s", name, form, found, expected);
}

static const char *const FORMS[] = {"plain", "optimized", "debug"};

static const struct {
    const char *name;
    VkShaderStageFlagBits stage;
    const char *expected;
} SHADERS[] = {
    {"layout.vert", VERTEX,
     "0.0 r=0+12 r=24+4 r=32+12 r=48+12 r=64+12 r=84+4 r=100+4 r=116+4 r=132+4 r=144+8 r=160+8 r=176+8 "
     "r=192+4 r=208+4 r=224+4 r=272+12 r=288+8 1.2 w=0+12 w=16+8 w=32+12 w=48+12 w=64+12 w=80+12"},
    {"flow.comp", COMPUTE,
     "0.0 w?0+4 0.1 w=0+4 0.2 r=0+4 w?4+4 0.3 w=0+4 0.4 w=0+4 w?4+4 0.5 w=0+4 0.6 w?0+4 0.7 w?0+4"},
    {"discard.frag", FRAGMENT, "0.0 r=0+4 r?16+16"},
    {"demote.frag", FRAGMENT, "0.0 r=0+4 r?16+16"},
    {"specialized.comp", COMPUTE, "0.0 w=8+4 0.1 w=4+4 0.2 w=0+4 0.3 w~0+32"},
    {"indices.comp", COMPUTE,
     "0.0 r~20+52 0.1 w=12+4 w~4+ 0.2[2] w=4+4 0.2[any] r?0+4 0.3 r=0+8 w=0+4 w?4+4 0.5 w=0+8 0.6 w~0+"},
    {"images.frag", FRAGMENT, "0.0 r~0+ 0.1 r?0+ 0.2[1] r~0+ 0.5 w~0+ 0.6 r~0+ w~0+ 0.7 r~0+"},
    {"inputs.vert", VERTEX, "inputs ?1fd =bd"},
    {"buffers.frag.hlsl", FRAGMENT, "0.0 r=16+16 0.1 r=16+16 0.2 w=8+4 0.3 r~0+"},
};

static void gives_the_exact_accesses(void **state) {
    (void)state;
    for (size_t i = 0; i < COUNT_OF(SHADERS); i++)
        for (size_t form = 0; form < COUNT_OF(FORMS); form++)
            expect(SHADERS[i].name, FORMS[form], main_of(SHADERS[i].stage), SHADERS[i].expected);
}

// These have no debug form, as glslang 12 makes an invalid module of it.
static void notices_device_addresses(void **state) {
    (void)state;
    for (size_t form = 0; strcmp(FORMS[form], "debug") != 0; form++) {
        expect("address_read.comp", FORMS[form], main_of(COMPUTE), "0.0 r=0+8 w=8+4 reads_by_address");
        expect("address_write.comp", FORMS[form], main_of(COMPUTE), "0.0 r=0+8 writes_by_address");
    }
}

static void takes_the_specialization(void **state) {
    (void)state;
    uint32_t data[] = {VK_TRUE, 5};
    VkSpecializationMapEntry entries[] = {{.constantID = 0, .offset = 4, .size = 4},
                                          {.constantID = 1, .size = 4}};
    VkSpecializationInfo info = {COUNT_OF(entries), entries, sizeof data, data};
    VkPipelineShaderStageCreateInfo stage = main_of(COMPUTE);
    stage.pSpecializationInfo = &info;
    for (size_t form = 0; form < COUNT_OF(FORMS); form++)
        expect("specialized.comp", FORMS[form], stage, "0.0 w=24+4 0.1 w=0+4 0.2 w=4+4 0.3 w~0+32");

    entries[0].offset = sizeof data; // an entry outside the data leaves its constant unknown
    expect("specialized.comp", "plain", stage, "0.0 w~0+32 0.1 w?0+8 0.2 w?0+8 0.3 w~0+32");
}

static void follows_pointers_from_the_named_entry_point(void **state) {
    (void)state;
    VkPipelineShaderStageCreateInfo stage = main_of(COMPUTE);
    expect("pointers.spvasm", "plain", stage,
           "3.0 r=0+4 w=16+4 3.1 w=16+4 3.2 w?0+4 w?16+4 3.3 w?16+4 3.4 r?0+ w?0+ 3.5 r?0+");
    stage.pName = "other";
    expect("pointers.spvasm", "plain", stage, "3.6 w=0+4");
}

static void refuses_an_entry_point_of_another_name_or_stage(void **state) {
    (void)state;
    const compiled *module = load("flow.comp", "plain");
    VkPipelineShaderStageCreateInfo stages[] = {main_of(VERTEX), {.stage = COMPUTE, .pName = "mai"}};
    shader_reach reach;
    for (size_t i = 0; i < COUNT_OF(stages); i++)
        assert_false(churn_reflect(module->words, module->count, &stages[i], &reach));
}

static void bounds_the_ranges_of_one_load(void **state) {
    (void)state;
    const compiled *module = load("large.comp", "plain");
    VkPipelineShaderStageCreateInfo stage = main_of(COMPUTE);
    shader_reach reach;
    assert_true(churn_reflect(module->words, module->count, &stage, &reach));
    size_t listed = 0;
    for (; reach.accesses.items[listed].certainty == CERTAIN_BYTES; listed++) {
        assert_int_equal(reach.accesses.items[listed].offset, 16 * listed);
        assert_int_equal(reach.accesses.items[listed].size, 4);
    }
    assert_int_equal(listed, 256);
    const shader_access *rest = &reach.accesses.items[listed];
    assert_int_equal(rest->certainty, CERTAIN_RESOURCE);
    assert_int_equal(rest->offset + rest->size, 16 * 299 + 4);
    array_free(&reach.accesses);
}

static void gives_up_precision_in_a_vast_tree_of_calls(void **state) {
    (void)state;
    expect("calls.frag", "plain", main_of(FRAGMENT), "0.0 r~0+ r?0+");
}

// Small numbers and the module's other words are mostly ids, so such changes get past the parser.
static void mutate(uint32_t *words, size_t count, churn_rng *rng) {
    uint32_t *word = &words[churn_rng_upto(rng, count - 1)];
    switch (churn_rng_upto(rng, 4)) {
    case 0: *word = churn_rng_upto(rng, 100); break;
    case 1: *word = words[churn_rng_upto(rng, count - 1)]; break;
    case 2: *word ^= 1U << churn_rng_upto(rng, 31); break;
    case 3: *word += churn_rng_upto(rng, 8) - 4; break;
    default: *word = UINT32_MAX; break;
    }
}

static void reflect_mutants(const compiled *module, VkShaderStageFlagBits stage_bit, churn_rng *rng) {
    enum { MUTANTS = 500 };
    VkPipelineShaderStageCreateInfo stage = main_of(stage_bit);
    int accepted = 0;
    for (int round = 0; round < MUTANTS; round++) {
        size_t count = round % 16 ? module->count : 1 + churn_rng_upto(rng, module->count - 1);
        uint32_t *words = malloc(count * sizeof *words); // of the exact size, so that ASan sees an overrun
        memcpy(words, module->words, count * sizeof *words);
        for (int changes = 0; changes <= round % 4; changes++)
            mutate(words, count, rng);
        shader_reach reach;
        if (churn_reflect(words, count, &stage, &reach))
            accepted++;
        else
            assert_int_equal(reach.accesses.count, 0);
        for (size_t i = 0; i < reach.accesses.count; i++) {
            const shader_access *access = &reach.accesses.items[i];
            assert_int_not_equal(access->size, 0);
            assert_true(access->certainty != CERTAIN_BYTES || access->size != VK_WHOLE_SIZE);
            assert_true(access->certainty == POSSIBLE || access->element != ANY_ELEMENT);
        }
        array_free(&reach.accesses);
        free(words);
    }
    assert_in_range(accepted, MUTANTS / 20, MUTANTS - 1);
}

static void survives_changed_words(void **state) {
    (void)state;
    churn_rng rng = {1};
    for (size_t i = 0; i < COUNT_OF(SHADERS); i++)
        for (size_t form = 0; form < COUNT_OF(FORMS); form++)
            reflect_mutants(load(SHADERS[i].name, FORMS[form]), SHADERS[i].stage, &rng);
    reflect_mutants(load("address_read.comp", "plain"), COMPUTE, &rng);
    reflect_mutants(load("pointers.spvasm", "plain"), COMPUTE, &rng);
}

int main(int argc, char **argv) {
    (void)argc;
    program_folder = dirname(argv[0]);
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(gives_the_exact_accesses),
        cmocka_unit_test(notices_device_addresses),
        cmocka_unit_test(takes_the_specialization),
        cmocka_unit_test(follows_pointers_from_the_named_entry_point),
        cmocka_unit_test(refuses_an_entry_point_of_another_name_or_stage),
        cmocka_unit_test(bounds_the_ranges_of_one_load),
        cmocka_unit_test(gives_up_precision_in_a_vast_tree_of_calls),
        cmocka_unit_test(survives_changed_words),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
