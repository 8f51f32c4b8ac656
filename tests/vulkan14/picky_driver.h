// What a program knows of picky_driver.c.
#ifndef TESTS_VULKAN14_PICKY_DRIVER_H
#define TESTS_VULKAN14_PICKY_DRIVER_H

enum {
    PICKY_RESOURCE_SIZE = 256,    // and alignment, of every resource
    PICKY_REFUSED_SIZE = 7 << 20, // a block of this size is refused in the type that holds optimal images
};

#endif
