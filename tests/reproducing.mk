# The importer's specs capture vkcube.
TEST_PACKAGES += gfxreconstruct vulkan-tools xvfb xauth
