// shared/pipelines.h has the offsets of these members.
#define MEMBERS                                                                                              \
    uvec4 unused;                                                                                            \
    uvec4 used;                                                                                              \
    uvec4 array[4];                                                                                          \
    uint padded[2];                                                                                          \
    uvec3 three;

layout(set = 0, binding = 0, std140) uniform Constants { MEMBERS } constants;
layout(set = 0, binding = 1, std140) readonly buffer Storage { MEMBERS } storage;
layout(set = 0, binding = 2, std430) buffer Result { uvec4 first, second; uint words[64]; } result;
