// Computed indices, arrays of descriptors, atomics, and two variables on one binding.
#version 460
layout(binding = 0) uniform Table { vec4 header; vec4 rows[4]; vec4 footer; } table;
layout(binding = 1) buffer Open { uint count; float values[]; } open;
layout(binding = 2) buffer Many { uint first, second; } many[4];
layout(binding = 3) buffer Counters { uint sum, lock; } counters;
layout(binding = 4) buffer Measured { uint values[]; } measured;
layout(binding = 5) buffer AsUint { uint first; } as_uint;
layout(binding = 5) buffer AsFloat { float first, second; } as_float;
layout(binding = 6) buffer Short { uint values[1]; } short_array;
void main() {
    uint id = gl_GlobalInvocationID.x;
    open.values[id] = table.rows[id].y;
    open.values[2] = 1;
    many[2].second = many[id].first;
    atomicAdd(counters.sum, measured.values.length());
    atomicCompSwap(counters.lock, 0, 1);
    as_uint.first = 1;
    as_float.second = 1;
    short_array.values[id] = 1;
}
