// HLSL's buffers, which become old-style BufferBlocks.
[[vk::binding(0)]] cbuffer Constants { float4 unused; float4 tint; };
[[vk::binding(1)]] StructuredBuffer<float4> colors;
[[vk::binding(2)]] RWByteAddressBuffer counts;
[[vk::binding(3)]] Texture2D image;
[[vk::binding(4)]] SamplerState filtering;
float4 look_up(Texture2D from, float2 uv) { return from.Sample(filtering, uv); }
float4 main(float2 uv : TEXCOORD) : SV_Target {
    counts.Store(8, 1);
    return tint * colors[1] * look_up(image, uv);
}
