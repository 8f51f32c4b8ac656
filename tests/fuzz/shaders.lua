-- The SPIR-V of shaders that stay within their bindings, whatever a dispatch gives them.
local shader = require "vkchurn.device.shader"

local function compile(source)
  return shader.resolve({ glsl = "#version 460\n#extension GL_EXT_buffer_reference : require\n" .. source }).spirv
end

return {
  blocks = compile [[
    layout(binding = 0) uniform Step { uint step; };
    layout(binding = 1) buffer Words { uint words[]; };
    void main() { if (gl_WorkGroupID.x < words.length()) atomicAdd(words[gl_WorkGroupID.x], step); }]],
  sampled = compile [[
    layout(binding = 0) uniform sampler2DArray image;
    layout(binding = 1) buffer Word { uint word; };
    void main() { word = packUnorm4x8(textureLod(image, vec3(0), 0)); }]],
  stored = compile [[
    layout(binding = 0, rgba8) uniform image2D image;
    void main() { imageStore(image, ivec2(0), imageLoad(image, ivec2(0)).abgr); }]],
  -- A spoiled address would crash the driver, so it is used only for a key that no spoiled value is.
  address = compile [[
    layout(buffer_reference) buffer Word { uint value; };
    layout(push_constant) uniform Push { uint key; Word word; };
    void main() { if (key == 0x5eed5eed) word.value += 1; }]],
}
