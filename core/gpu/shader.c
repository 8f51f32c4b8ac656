#include "gpu/shader.h"

#include "base/math.h"
#include "gpu/capabilities.h"

#include <string.h>

// In C the header defines this constant in every file that includes it, and reflect/ has it already.
#pragma weak kDefaultMaxIdBound
#include <spirv-tools/libspirv.h>

#define MAX_SPIRV_BYTES (16 * CHURN_MIB)

// ---- Checks ----

static bool check_header(const gpu_context *context, const void *spirv, size_t size) {
    if (size < sizeof(uint32_t) || memcmp(spirv, &(uint32_t){SpvMagicNumber}, sizeof(uint32_t)) != 0)
        return FAIL(context, CHURN_INVALID_ARGUMENT,
                    "the shader is not SPIR-V: it does not start with the magic number 0x%08x",
                    SpvMagicNumber);
    if (size % sizeof(uint32_t))
        return FAIL(context, CHURN_INVALID_ARGUMENT,
                    "the shader is not SPIR-V: its %zu bytes are not whole 32-bit words", size);
    return size <= MAX_SPIRV_BYTES ||
           FAIL(context, CHURN_INVALID_ARGUMENT, "the shader has %s of SPIR-V, and the limit is %s",
                churn_size_phrase(size).text, churn_size_phrase(MAX_SPIRV_BYTES).text);
}

static bool validate(const gpu_context *context, const uint32_t *code, size_t word_count) {
    spv_context tools = spvContextCreate(SPV_ENV_VULKAN_1_3);
    spv_validator_options options = spvValidatorOptionsCreate();
    spvValidatorOptionsSetUniformBufferStandardLayout(options, true);
    spvValidatorOptionsSetScalarBlockLayout(options, context->gpu->has_scalar_layout);
    spv_diagnostic diagnostic = NULL;
    bool is_valid = spvValidateWithOptions(tools, options, &(spv_const_binary_t){code, word_count},
                                           &diagnostic) == SPV_SUCCESS;
    if (!is_valid) {
        const char *why = diagnostic ? diagnostic->error : "";
        (void)FAIL(context, CHURN_INVALID_ARGUMENT, "the shader is not valid SPIR-V for Vulkan 1.3: %.*s",
                   (int)strcspn(why, "\n"), why);
    }
    spvDiagnosticDestroy(diagnostic);
    spvValidatorOptionsDestroy(options);
    spvContextDestroy(tools);
    return is_valid;
}

static bool check_limit(const gpu_context *context, uint64_t needed, uint64_t limit, const char *what) {
    return needed <= limit ||
           FAIL(context, CHURN_UNSUPPORTED, "the shader has %" PRIu64 " %s, and on %s the limit is %" PRIu64,
                needed, what, context->gpu->info.name, limit);
}

static bool check_limits(const gpu_context *context, const shader_interface *interface) {
    static const char *const axes[] = {"invocations along a group's x", "invocations along a group's y",
                                       "invocations along a group's z"};
    const VkPhysicalDeviceLimits *limits = &context->gpu->limits;
    uint64_t invocations = 1;
    for (int i = 0; i < 3; i++) {
        if (!check_limit(context, interface->group_size[i], limits->maxComputeWorkGroupSize[i], axes[i]))
            return false;
        invocations *= interface->group_size[i];
    }
    if (!invocations)
        return FAIL(context, CHURN_INVALID_ARGUMENT,
                    "the size of the shader's workgroup is 0, or is no plain constant");
    return check_limit(context, invocations, limits->maxComputeWorkGroupInvocations,
                       "invocations in a group") &&
           check_limit(context, interface->shared_bytes, limits->maxComputeSharedMemorySize,
                       "bytes of shared memory") &&
           check_limit(context, interface->push.size, min_u64(limits->maxPushConstantsSize, MAX_PUSH_BYTES),
                       "bytes of push constants");
}

static bool check_descriptor_counts(const gpu_context *context, const shader_interface *interface) {
    uint32_t of_type[VK_DESCRIPTOR_TYPE_STORAGE_BUFFER + 1] = {0};
    for (size_t i = 0; i < interface->descriptors.count; i++)
        of_type[interface->descriptors.items[i].type]++;
    uint32_t combined = of_type[VK_DESCRIPTOR_TYPE_COMBINED_IMAGE_SAMPLER];
    const VkPhysicalDeviceLimits *limits = &context->gpu->limits;
    return check_limit(context, interface->descriptors.count,
                       min_u64(limits->maxPerStageResources, MAX_SHADER_BINDINGS), "bindings") &&
           check_limit(context, of_type[VK_DESCRIPTOR_TYPE_UNIFORM_BUFFER],
                       limits->maxPerStageDescriptorUniformBuffers, "uniform buffers") &&
           check_limit(context, of_type[VK_DESCRIPTOR_TYPE_STORAGE_BUFFER],
                       limits->maxPerStageDescriptorStorageBuffers, "storage buffers") &&
           check_limit(context, of_type[VK_DESCRIPTOR_TYPE_STORAGE_IMAGE],
                       limits->maxPerStageDescriptorStorageImages, "storage textures") &&
           check_limit(context, of_type[VK_DESCRIPTOR_TYPE_SAMPLED_IMAGE] + combined,
                       limits->maxPerStageDescriptorSampledImages, "sampled textures") &&
           check_limit(context, of_type[VK_DESCRIPTOR_TYPE_SAMPLER] + combined,
                       limits->maxPerStageDescriptorSamplers, "samplers");
}

static bool check_descriptor(const gpu_context *context, const shader_descriptor *each) {
    if (each->set != 0)
        return FAIL(context, CHURN_INVALID_ARGUMENT,
                    "the shader has its binding %u in set %u, and a dispatch binds only set 0", each->binding,
                    each->set);
    if (each->is_array)
        return FAIL(
            context, CHURN_UNSUPPORTED,
            "the shader's binding %u is an array of descriptors, and a set has one entry for each binding",
            each->binding);
    return is_block(each) || each->type <= VK_DESCRIPTOR_TYPE_STORAGE_IMAGE ||
           FAIL(context, CHURN_UNSUPPORTED,
                "the shader's binding %u is neither a uniform or storage block, a texture nor a sampler",
                each->binding);
}

static int compare_bindings(const void *left, const void *right) {
    const shader_descriptor *a = left, *b = right;
    return (a->binding > b->binding) - (a->binding < b->binding);
}

static bool is_for_sampling(const shader_descriptor *each) {
    return each->type == VK_DESCRIPTOR_TYPE_SAMPLER || each->type == VK_DESCRIPTOR_TYPE_SAMPLED_IMAGE ||
           each->type == VK_DESCRIPTOR_TYPE_COMBINED_IMAGE_SAMPLER;
}

// A shader may declare a binding several times: to see one buffer as several types, or to name the texture
// and the sampler of a combined descriptor apart. False if no one descriptor can be both.
static bool join_declarations(shader_descriptor *kept, const shader_descriptor *other) {
    if (kept->type != other->type) {
        if (!is_for_sampling(kept) || !is_for_sampling(other)) return false;
        if (kept->type == VK_DESCRIPTOR_TYPE_SAMPLER) kept->image = other->image;
        kept->type = VK_DESCRIPTOR_TYPE_COMBINED_IMAGE_SAMPLER;
    }
    kept->block_size = max_u64(kept->block_size, other->block_size);
    return other->type == VK_DESCRIPTOR_TYPE_SAMPLER ||
           memcmp(&kept->image, &other->image, sizeof kept->image) == 0;
}

// Sorts the descriptors, and keeps one for each binding.
static bool join_descriptors(const gpu_context *context, shader_interface *interface) {
    shader_descriptor *all = interface->descriptors.items;
    if (!all) return true;
    qsort(all, interface->descriptors.count, sizeof *all, compare_bindings);
    size_t kept = 0;
    for (size_t i = 0; i < interface->descriptors.count; i++) {
        if (!check_descriptor(context, &all[i])) return false;
        if (kept == 0 || all[kept - 1].binding != all[i].binding) {
            all[kept++] = all[i];
        } else if (!join_declarations(&all[kept - 1], &all[i])) {
            return FAIL(context, CHURN_INVALID_ARGUMENT,
                        "the shader declares binding %u twice, as things that no one entry can fit",
                        all[i].binding);
        }
    }
    interface->descriptors.count = kept;
    return true;
}

// ---- Reflection ----

// The reflection does not say why it gave up, and valid SPIR-V leaves only these two causes.
static bool fail_to_reflect(const gpu_context *context) {
    churn_no_memory(context->sink);
    ADD_TO_FAULT(context, ", or else the shader's types or calls nest more than %d deep", MAX_NESTING);
    return false;
}

// Both the descriptors and the accesses are in the order of their bindings.
static bool list_bindings(const shader_interface *interface, compute_shader *made) {
    size_t next = 0;
    for (size_t i = 0; i < interface->descriptors.count; i++) {
        shader_binding binding = {.declared = interface->descriptors.items[i], .first_write = UINT32_MAX};
        for (; next < made->reach.accesses.count; next++) {
            const shader_access *access = &made->reach.accesses.items[next];
            if (access->binding > binding.declared.binding) break;
            if (access->binding < binding.declared.binding) continue;
            if (!binding.access_count++) binding.accesses = access;
            *(access->writes ? &binding.writes : &binding.reads) = true;
            if (access->writes && access->order < binding.first_write) binding.first_write = access->order;
        }
        if (binding.declared.type != VK_DESCRIPTOR_TYPE_SAMPLER && !array_push(&made->bindings, binding))
            return false;
    }
    made->descriptor_count = (uint32_t)interface->descriptors.count;
    made->push = interface->push;
    made->push_bytes = (uint32_t)align_up(interface->push.size, sizeof(uint32_t));
    made->address_alignment = interface->address_alignment;
    return true;
}

// ---- The pipeline ----

// Every format can be sampled with the nearest texel.
static bool create_sampler(const gpu_context *context) {
    churn_gpu *gpu = context->gpu;
    VkSamplerCreateInfo info = {.sType = VK_STRUCTURE_TYPE_SAMPLER_CREATE_INFO,
                                .magFilter = VK_FILTER_NEAREST,
                                .minFilter = VK_FILTER_NEAREST,
                                .mipmapMode = VK_SAMPLER_MIPMAP_MODE_NEAREST,
                                .addressModeU = VK_SAMPLER_ADDRESS_MODE_CLAMP_TO_EDGE,
                                .addressModeV = VK_SAMPLER_ADDRESS_MODE_CLAMP_TO_EDGE,
                                .addressModeW = VK_SAMPLER_ADDRESS_MODE_CLAMP_TO_EDGE,
                                .maxLod = VK_LOD_CLAMP_NONE};
    return gpu->sampler || VK_TRY(context, vkCreateSampler, gpu->device, &info, NULL, &gpu->sampler);
}

static bool build_layouts(const gpu_context *context, const shader_interface *interface,
                          compute_shader *made) {
    const churn_gpu *gpu = context->gpu;
    VkDescriptorSetLayoutBinding bindings[MAX_SHADER_BINDINGS];
    for (uint32_t i = 0; i < made->descriptor_count; i++) {
        const shader_descriptor *each = &interface->descriptors.items[i];
        bool samples = each->type <= VK_DESCRIPTOR_TYPE_COMBINED_IMAGE_SAMPLER;
        if (samples && !create_sampler(context)) return false;
        bindings[i] = (VkDescriptorSetLayoutBinding){
            each->binding, each->type, 1, VK_SHADER_STAGE_COMPUTE_BIT, samples ? &gpu->sampler : NULL};
    }
    VkDescriptorSetLayoutCreateInfo set = {.sType = VK_STRUCTURE_TYPE_DESCRIPTOR_SET_LAYOUT_CREATE_INFO,
                                           .bindingCount = made->descriptor_count,
                                           .pBindings = bindings};
    VkPushConstantRange constants = {VK_SHADER_STAGE_COMPUTE_BIT, 0, made->push_bytes};
    VkPipelineLayoutCreateInfo layout = {.sType = VK_STRUCTURE_TYPE_PIPELINE_LAYOUT_CREATE_INFO,
                                         .setLayoutCount = 1,
                                         .pSetLayouts = &made->set_layout,
                                         .pushConstantRangeCount = made->push_bytes > 0,
                                         .pPushConstantRanges = &constants};
    return VK_TRY(context, vkCreateDescriptorSetLayout, gpu->device, &set, NULL, &made->set_layout) &&
           VK_TRY(context, vkCreatePipelineLayout, gpu->device, &layout, NULL, &made->layout);
}

static bool build_pipeline(const gpu_context *context, const VkShaderModuleCreateInfo *code,
                           VkPipelineShaderStageCreateInfo stage, compute_shader *made) {
    const churn_gpu *gpu = context->gpu;
    if (!VK_TRY(context, vkCreateShaderModule, gpu->device, code, NULL, &stage.module)) return false;
    VkComputePipelineCreateInfo info = {
        .sType = VK_STRUCTURE_TYPE_COMPUTE_PIPELINE_CREATE_INFO, .stage = stage, .layout = made->layout};
    bool built = VK_TRY(context, vkCreateComputePipelines, gpu->device, VK_NULL_HANDLE, 1, &info, NULL,
                        &made->pipeline);
    gpu->vk.vkDestroyShaderModule(gpu->device, stage.module, NULL);
    return built;
}

// Some drivers make a table that is as long as the highest binding's number.
static bool check_highest_binding(const gpu_context *context, const shader_interface *interface) {
    enum { HIGHEST_BINDING = 4095 };
    size_t count = interface->descriptors.count;
    uint32_t highest = count ? interface->descriptors.items[count - 1].binding : 0;
    return highest <= HIGHEST_BINDING ||
           FAIL(context, CHURN_UNSUPPORTED, "the shader has a binding %u, and the highest allowed is %d",
                highest, HIGHEST_BINDING);
}

static bool build_from_interface(const gpu_context *context, const VkShaderModuleCreateInfo *code,
                                 shader_interface *interface, compute_shader *made) {
    if (!check_highest_binding(context, interface) || !check_descriptor_counts(context, interface) ||
        !check_limits(context, interface))
        return false;
    VkPipelineShaderStageCreateInfo stage = {.sType = VK_STRUCTURE_TYPE_PIPELINE_SHADER_STAGE_CREATE_INFO,
                                             .stage = VK_SHADER_STAGE_COMPUTE_BIT,
                                             .pName = interface->entry_point};
    if (!churn_reflect(code->pCode, code->codeSize / sizeof(uint32_t), &stage, &made->reach))
        return fail_to_reflect(context);
    return (list_bindings(interface, made) || NO_MEMORY(context)) &&
           build_layouts(context, interface, made) && build_pipeline(context, code, stage, made);
}

static bool build_from_valid_code(const gpu_context *context, const uint32_t *words, size_t size,
                                  compute_shader *made) {
    VkShaderModuleCreateInfo code = {
        .sType = VK_STRUCTURE_TYPE_SHADER_MODULE_CREATE_INFO, .codeSize = size, .pCode = words};
    spirv_module module;
    shader_interface interface = {0};
    bool built = false;
    if (!churn_spirv_decode(&module, words, size / sizeof *words, NULL) ||
        !churn_describe_interface(&module, &interface)) {
        fail_to_reflect(context);
    } else if (!interface.entry_point) {
        (void)FAIL(context, CHURN_INVALID_ARGUMENT,
                   "the SPIR-V has no compute shader among its entry points");
    } else {
        // What is wrong with a binding tells the user more than the capability that it takes.
        built = join_descriptors(context, &interface) && churn_check_capabilities(context, &module) &&
                build_from_interface(context, &code, &interface, made);
    }
    array_free(&interface.descriptors);
    churn_spirv_free(&module);
    return built;
}

bool churn_shader_build(const gpu_context *context, const void *spirv, size_t size, compute_shader *out) {
    *out = (compute_shader){0};
    if (!check_header(context, spirv, size)) return false;
    uint32_t *words = malloc(size);
    if (!words) return NO_MEMORY(context);
    memcpy(words, spirv, size);
    bool built =
        validate(context, words, size / sizeof *words) && build_from_valid_code(context, words, size, out);
    free(words);
    if (!built) churn_shader_free(context->gpu, out);
    return built;
}

void churn_shader_free(const churn_gpu *gpu, compute_shader *shader) {
    gpu->vk.vkDestroyPipeline(gpu->device, shader->pipeline, NULL);
    gpu->vk.vkDestroyPipelineLayout(gpu->device, shader->layout, NULL);
    gpu->vk.vkDestroyDescriptorSetLayout(gpu->device, shader->set_layout, NULL);
    array_free(&shader->bindings);
    array_free(&shader->reach.accesses);
}
