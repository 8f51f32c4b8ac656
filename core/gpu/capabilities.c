#include "gpu/capabilities.h"

#include <string.h>

typedef enum { VULKAN_10, VULKAN_11, VULKAN_12, VULKAN_13, FEATURE_STRUCTS } feature_struct;

// The rows of the specification's table of capabilities that need a feature. A capability that has several
// rows needs them all.
#define FEATURE(capability, owner, Struct, member)                                                           \
    { SpvCapability##capability, owner, offsetof(VkPhysicalDevice##Struct, member), #member }
#define V10(capability, member) FEATURE(capability, VULKAN_10, Features, member)
#define V11(capability, member) FEATURE(capability, VULKAN_11, Vulkan11Features, member)
#define V12(capability, member) FEATURE(capability, VULKAN_12, Vulkan12Features, member)
#define V13(capability, member) FEATURE(capability, VULKAN_13, Vulkan13Features, member)
static const struct {
    SpvCapability capability;
    feature_struct owner;
    size_t offset;
    const char *name;
} features[] = {
    V10(Float64, shaderFloat64),
    V10(Int64, shaderInt64),
    V10(Int16, shaderInt16),
    V10(ImageGatherExtended, shaderImageGatherExtended),
    V10(StorageImageMultisample, shaderStorageImageMultisample),
    V10(ImageMSArray, shaderStorageImageMultisample),
    V10(ImageCubeArray, imageCubeArray),
    V10(SampledCubeArray, imageCubeArray),
    V10(MinLod, shaderResourceMinLod),
    V11(StorageBuffer16BitAccess, storageBuffer16BitAccess),
    V11(UniformAndStorageBuffer16BitAccess, uniformAndStorageBuffer16BitAccess),
    V11(StoragePushConstant16, storagePushConstant16),
    V11(VariablePointersStorageBuffer, variablePointersStorageBuffer),
    V11(VariablePointers, variablePointers),
    V12(Int64Atomics, shaderBufferInt64Atomics),
    V12(Int64Atomics, shaderSharedInt64Atomics),
    V12(Float16, shaderFloat16),
    V12(Int8, shaderInt8),
    V12(StorageBuffer8BitAccess, storageBuffer8BitAccess),
    V12(UniformAndStorageBuffer8BitAccess, uniformAndStorageBuffer8BitAccess),
    V12(StoragePushConstant8, storagePushConstant8),
    V12(VulkanMemoryModel, vulkanMemoryModel),
    V12(VulkanMemoryModelDeviceScope, vulkanMemoryModelDeviceScope),
    V12(PhysicalStorageBufferAddresses, bufferDeviceAddress),
    // No array of descriptors can be bound, but a header that shaders share may declare one.
    V12(RuntimeDescriptorArray, runtimeDescriptorArray),
    V13(DotProduct, shaderIntegerDotProduct),
    V13(DotProductInputAll, shaderIntegerDotProduct),
    V13(DotProductInput4x8Bit, shaderIntegerDotProduct),
    V13(DotProductInput4x8BitPacked, shaderIntegerDotProduct),
};
_Static_assert(COUNT_OF(features) <= 64, "each feature has a bit in the gpu's `shader_features`");

static const SpvCapability always_allowed[] = {
    SpvCapabilityMatrix,
    SpvCapabilityShader,
    SpvCapabilitySampled1D,
    SpvCapabilityImage1D,
    SpvCapabilitySampledBuffer,
    SpvCapabilityImageBuffer,
    SpvCapabilityImageQuery,
    SpvCapabilityStorageImageExtendedFormats,
    SpvCapabilityStorageImageReadWithoutFormat,
    SpvCapabilityStorageImageWriteWithoutFormat,
    SpvCapabilityDeviceGroup,
    SpvCapabilityShaderNonUniform,
};

static const char *const extensions[] = {
    "SPV_KHR_16bit_storage",
    "SPV_KHR_8bit_storage",
    "SPV_KHR_device_group",
    "SPV_KHR_float_controls",
    "SPV_KHR_integer_dot_product",
    "SPV_KHR_non_semantic_info",
    "SPV_KHR_physical_storage_buffer",
    "SPV_KHR_storage_buffer_storage_class",
    "SPV_KHR_variable_pointers",
    "SPV_KHR_vulkan_memory_model",
    "SPV_EXT_descriptor_indexing",
};

void churn_enable_shader_features(churn_gpu *gpu, VkPhysicalDeviceFeatures *v10,
                                  VkPhysicalDeviceVulkan11Features *v11,
                                  VkPhysicalDeviceVulkan12Features *v12,
                                  VkPhysicalDeviceVulkan13Features *v13) {
    VkPhysicalDeviceVulkan13Features has13 = {.sType = v13->sType};
    VkPhysicalDeviceVulkan12Features has12 = {.sType = v12->sType, .pNext = &has13};
    VkPhysicalDeviceVulkan11Features has11 = {.sType = v11->sType, .pNext = &has12};
    VkPhysicalDeviceFeatures2 has = {.sType = VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_FEATURES_2, .pNext = &has11};
    vkGetPhysicalDeviceFeatures2(gpu->physical, &has);
    const void *present[FEATURE_STRUCTS] = {&has.features, &has11, &has12, &has13};
    void *enabled[FEATURE_STRUCTS] = {v10, v11, v12, v13};
    for (size_t i = 0; i < COUNT_OF(features); i++) {
        VkBool32 value;
        memcpy(&value, (const char *)present[features[i].owner] + features[i].offset, sizeof value);
        memcpy((char *)enabled[features[i].owner] + features[i].offset, &value, sizeof value);
        if (value) gpu->shader_features |= UINT64_C(1) << i;
    }

    // No capability stands for these. Vulkan 1.3 requires all but the first of every device.
    v12->scalarBlockLayout = gpu->has_scalar_layout = has12.scalarBlockLayout;
    v12->uniformBufferStandardLayout = VK_TRUE;
    v12->shaderSubgroupExtendedTypes = VK_TRUE;
    v12->subgroupBroadcastDynamicId = VK_TRUE;
    v13->shaderZeroInitializeWorkgroupMemory = VK_TRUE;
}

static bool check_capability(const gpu_context *context, SpvCapability capability) {
    const churn_gpu *gpu = context->gpu;
    // The capabilities of subgroups are in the same order as the bits of their operations.
    if (capability >= SpvCapabilityGroupNonUniform && capability <= SpvCapabilityGroupNonUniformQuad) {
        static const char *const kinds[] = {
            "basic", "vote", "arithmetic", "ballot", "shuffle", "relative shuffle", "clustered", "quad"};
        unsigned kind = capability - SpvCapabilityGroupNonUniform;
        return gpu->subgroup_operations >> kind & 1 ||
               FAIL(context, CHURN_UNSUPPORTED, "the shader needs %s operations on subgroups, which %s lacks",
                    kinds[kind], gpu->info.name);
    }
    bool is_known = false;
    for (size_t i = 0; i < COUNT_OF(always_allowed); i++)
        is_known |= always_allowed[i] == capability;
    for (size_t i = 0; i < COUNT_OF(features); i++) {
        if (features[i].capability != capability) continue;
        is_known = true;
        if (!(gpu->shader_features >> i & 1))
            return FAIL(context, CHURN_UNSUPPORTED, "the shader needs the feature %s, which %s lacks",
                        features[i].name, gpu->info.name);
    }
    return is_known || FAIL(context, CHURN_UNSUPPORTED,
                            "the shader declares SPIR-V's capability %u, which vkchurn does not enable; "
                            "spirv-dis shows its name",
                            capability);
}

static bool check_extension(const gpu_context *context, const char *name) {
    for (size_t i = 0; i < COUNT_OF(extensions); i++)
        if (strcmp(name, extensions[i]) == 0) return true;
    return FAIL(context, CHURN_UNSUPPORTED,
                "the shader needs the extension %.80s, which vkchurn does not enable", name);
}

// Some instructions need more of the device or of a sampler than their capability says.
static bool check_instruction(const gpu_context *context, const spirv_module *module,
                              const spirv_instruction *instruction) {
    uint32_t atomic_type = 0;
    switch (instruction->opcode) {
    case SpvOpExtension: return check_extension(context, (const char *)&instruction->words[1]);
    case SpvOpImageSampleDrefExplicitLod:
    case SpvOpImageSampleProjDrefExplicitLod:
    case SpvOpImageDrefGather:
        return FAIL(context, CHURN_UNSUPPORTED,
                    "the shader has a shadow sampler, and vkchurn's sampler does not compare depths");
    case SpvOpAtomicLoad:
    case SpvOpAtomicExchange: atomic_type = instruction->type; break;
    case SpvOpAtomicStore: atomic_type = spirv_operand(module, instruction, 4)->type; break;
    default: break;
    }
    return spirv_definition(module, atomic_type)->opcode != SpvOpTypeFloat ||
           FAIL(context, CHURN_UNSUPPORTED,
                "the shader has atomics on floats, which vkchurn does not enable");
}

// Capabilities come last, since an extension's name tells the user more than its capability's number.
bool churn_check_capabilities(const gpu_context *context, const spirv_module *module) {
    const spirv_instruction *first = module->instructions.items, *end = first + module->instructions.count;
    for (const spirv_instruction *each = first; each < end; each++)
        if (!check_instruction(context, module, each)) return false;
    for (const spirv_instruction *each = first; each < end; each++)
        if (each->opcode == SpvOpCapability && !check_capability(context, spirv_word(each, 1))) return false;
    return true;
}
