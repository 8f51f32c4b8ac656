// The types that a kernel's variant chooses for its images.

// A sampled image gives floats, unsigned integers or signed ones.
#if defined(VARIANT_float)
#define TYPED(name) name
#elif defined(VARIANT_sint)
#define TYPED(name) i##name
#else
#define TYPED(name) u##name
#endif

// A storage image is written through the integer format of its texel's size. Naming that format saves requiring
// shaderStorageImageWriteWithoutFormat.
#if defined(VARIANT_r8)
#define STORAGE_FORMAT r8ui
#define TEXEL_BYTES 1
#elif defined(VARIANT_r16)
#define STORAGE_FORMAT r16ui
#define TEXEL_BYTES 2
#elif defined(VARIANT_r32)
#define STORAGE_FORMAT r32ui
#define TEXEL_BYTES 4
#elif defined(VARIANT_rg32)
#define STORAGE_FORMAT rg32ui
#define TEXEL_BYTES 8
#elif defined(VARIANT_rgba32)
#define STORAGE_FORMAT rgba32ui
#define TEXEL_BYTES 16
#endif
