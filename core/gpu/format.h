// Facts about texel formats. resource/formats.lua writes the table.
#ifndef CHURN_GPU_FORMAT_H
#define CHURN_GPU_FORMAT_H

#include "gpu/api.h"

#include <volk.h>

// What a shader gets when it reads a texel.
typedef enum { NUMERIC_FLOAT, NUMERIC_UINT, NUMERIC_SINT } numeric_type;

typedef struct {
    const char *name, *compatibility;
    VkFormat vk;
    uint8_t block_bytes, block_width, block_height;
    numeric_type numeric;
    uint8_t color_bits[4];   // 0 if absent or compressed
    uint8_t color_shifts[4]; // where each component starts, in bits from the texel's first
    uint8_t depth_bits, stencil_bits;
    uint8_t padding_bits;   // unused low bits in each 16
    bool fetch_is_lossless; // what a shader fetches tells every bit of the texel
} format_facts;

const format_facts *churn_format_facts(churn_format format);
// NULL if the table lacks it.
const format_facts *churn_facts_of_vk_format(VkFormat format);

static inline bool is_depth_stencil(const format_facts *format) {
    return format->depth_bits || format->stencil_bits;
}

// Aspects are consecutive: colour alone, or depth and stencil.
static inline churn_aspect first_aspect(const format_facts *format) {
    return format->depth_bits     ? CHURN_ASPECT_DEPTH
           : format->stencil_bits ? CHURN_ASPECT_STENCIL
                                  : CHURN_ASPECT_COLOR;
}

static inline churn_aspect last_aspect(const format_facts *format) {
    return format->stencil_bits ? CHURN_ASPECT_STENCIL : first_aspect(format);
}

static inline VkImageAspectFlags vk_aspect(churn_aspect aspect) {
    return VK_IMAGE_ASPECT_COLOR_BIT << aspect;
}

static inline VkImageAspectFlags vk_aspects(const format_facts *format) {
    return vk_aspect(first_aspect(format)) | vk_aspect(last_aspect(format));
}

// Bytes of a texel block in a buffer, where depth and stencil are separate planes.
uint32_t churn_plane_bytes(const format_facts *format, churn_aspect aspect);
// Zeroes the bits that a device need not keep.
void churn_mask_padding(const format_facts *format, churn_aspect aspect, uint8_t *texels, uint64_t size);
// Turns arbitrary bytes into texels that survive a round trip.
void churn_make_storable(const format_facts *format, churn_aspect aspect, uint8_t *texels, uint64_t size);

// The two functions above as operations on a word, for code that works on whole words.
typedef struct {
    uint32_t stored;       // what is read is masked with this
    uint32_t pattern, set; // the pattern is masked with the first, and then has the bits of the second set
} word_masks;

// A buffer has no format, and passes NULL.
word_masks churn_word_masks(const format_facts *format, churn_aspect aspect);

// The unsigned integer format of the same texel size, or VK_FORMAT_UNDEFINED.
VkFormat churn_raw_format(const format_facts *format);

#endif
