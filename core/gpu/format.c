#include "gpu/format.h"

#include "base/array.h"

#include <string.h>

churn_names churn_aspect_names = {"color", "depth", "stencil", NULL};

static const format_facts formats[] = {
#include "formats.inc"
};

const format_facts *churn_format_facts(churn_format format) {
    return &formats[format - 1];
}

const format_facts *churn_facts_of_vk_format(VkFormat format) {
    for (size_t i = 0; i < COUNT_OF(formats); i++)
        if (formats[i].vk == format) return &formats[i];
    return NULL;
}

static int by_name(const void *name, const void *format) {
    return strcmp(name, ((const format_facts *)format)->name);
}

churn_format churn_find_format(const char *name) {
    const format_facts *found = bsearch(name, formats, COUNT_OF(formats), sizeof *formats, by_name);
    return found ? (churn_format)(found - formats) + 1 : 0;
}

const char *churn_format_name(churn_format format) {
    return format && format <= COUNT_OF(formats) ? churn_format_facts(format)->name : NULL;
}

churn_format_info churn_describe_format(churn_format format) {
    const format_facts *facts = churn_format_facts(format);
    return (churn_format_info){.block_bytes = churn_plane_bytes(facts, first_aspect(facts)),
                               .block_width = facts->block_width,
                               .block_height = facts->block_height,
                               .compressed = facts->block_width > 1,
                               .depth = facts->depth_bits,
                               .stencil = facts->stencil_bits};
}

uint32_t churn_plane_bytes(const format_facts *format, churn_aspect aspect) {
    if (aspect == CHURN_ASPECT_DEPTH) return format->depth_bits == 16 ? 2 : 4;
    return aspect == CHURN_ASPECT_STENCIL ? 1 : format->block_bytes;
}

void churn_mask_padding(const format_facts *format, churn_aspect aspect, uint8_t *texels, uint64_t size) {
    if (aspect == CHURN_ASPECT_DEPTH && format->depth_bits == 24)
        for (uint64_t i = 3; i < size; i += 4)
            texels[i] = 0;
    for (uint64_t i = 0; format->padding_bits && i < size; i += 2)
        texels[i] &= (uint8_t)(0xff << format->padding_bits);
}

void churn_make_storable(const format_facts *format, churn_aspect aspect, uint8_t *texels, uint64_t size) {
    churn_mask_padding(format, aspect, texels, size);
    // A float whose top byte is 0x3e lies in [0.125, 0.5), and depth must be in [0, 1].
    if (aspect == CHURN_ASPECT_DEPTH && format->depth_bits == 32)
        for (uint64_t i = 3; i < size; i += 4)
            texels[i] = 0x3e;
}

word_masks churn_word_masks(const format_facts *format, churn_aspect aspect) {
    word_masks masks = {.stored = UINT32_MAX, .pattern = UINT32_MAX};
    if (!format) return masks;
    churn_mask_padding(format, aspect, (uint8_t *)&masks.stored, sizeof masks.stored);
    churn_make_storable(format, aspect, (uint8_t *)&masks.pattern, sizeof masks.pattern);
    churn_make_storable(format, aspect, (uint8_t *)&masks.set, sizeof masks.set);
    return masks;
}

VkFormat churn_raw_format(const format_facts *format) {
    switch (format->block_bytes) {
    case 1: return VK_FORMAT_R8_UINT;
    case 2: return VK_FORMAT_R16_UINT;
    case 4: return VK_FORMAT_R32_UINT;
    case 8: return VK_FORMAT_R32G32_UINT;
    case 16: return VK_FORMAT_R32G32B32A32_UINT;
    default: return VK_FORMAT_UNDEFINED;
    }
}
