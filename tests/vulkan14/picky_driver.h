// What a program knows of picky_driver.c.
#ifndef TESTS_VULKAN14_PICKY_DRIVER_H
#define TESTS_VULKAN14_PICKY_DRIVER_H

enum {
    PICKY_RESOURCE_SIZE = 256,    // and alignment, of every resource
    PICKY_REFUSED_SIZE = 7 << 20, // a block of this size is refused in the type that holds optimal images
};

// A sparse image has tiles of that size. Its mip tails start at mip 1, and as on NVK lie far past its size.
// The tail of its metadata has the same offset as the first layer's.
enum { PICKY_TILE_SIDE = 8, PICKY_TAIL_STRIDE = 1024 };
#define PICKY_TAIL_OFFSET (1ULL << 60)

#endif
