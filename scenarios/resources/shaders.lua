-- A user's shader reaches every kind of binding, and gets the bytes that were put there.
local churn = require "vkchurn"

local BUFFER = { "storage", "transfer_src", "transfer_dst" }
local IMAGE = { "storage", "sampled", "transfer_src", "transfer_dst" }

local function words(...)
  return string.pack(("I4"):rep(select("#", ...)), ...)
end

churn.scenario("a shader reads blocks, push constants and an address", function(dev)
  local shader = dev:shader {
    glsl = [[
      #version 460
      #extension GL_EXT_buffer_reference : require
      layout(buffer_reference, std430) readonly buffer Word { uint value; };
      layout(push_constant) uniform Push { int whole; Word far; float real; uint bytes; };
      layout(binding = 0) uniform Near { uint near; };
      layout(binding = 2, std430) writeonly buffer Out { uint copies[]; };
      void main() {
        uint all[] = { uint(whole), far.value, floatBitsToUint(real), bytes, near, uint(copies.length()) };
        uint i = gl_WorkGroupID.x + 3 * gl_WorkGroupID.y;
        copies[i] = all[i];
      }]],
  }
  local near = dev:buffer { size = 4, usage = { "uniform", "transfer_dst" } }
  local far, out =
    dev:buffer { size = 64, usage = { "transfer_dst" } }, dev:buffer { size = 512, usage = BUFFER }
  near:upload(words(11))
  far:upload(words(22), { offset = 48 })
  local set = dev:descriptor_set { near, near, out:view { offset = 256, size = 24 } }
  local push = { -2, far:view { offset = 48 }, 0.5, "text" }
  dev.compute:wait(dev.compute:commands():dispatch(shader, set, { groups = { 3, 2 }, push = push }):submit())
  assert(
    out:download { offset = 256, size = 24 } == string.pack("i4 I4 f c4 I4 I4", -2, 22, 0.5, "text", 11, 6)
  )
end)

churn.scenario("a shader counts up and down through an address", function(dev)
  local shader = dev:shader {
    glsl = [[
      #version 460
      #extension GL_EXT_buffer_reference : require
      layout(buffer_reference, std430) buffer Counts { uint first, second, third, fourth; };
      layout(push_constant) uniform Push { Counts counts; };
      void main() { counts.first++; --counts.fourth; }]],
  }
  local counts = dev:buffer { size = 16, usage = BUFFER }
  counts:upload(words(1, 2, 3, 4))
  dev.compute:wait(dev.compute:commands():dispatch(shader, nil, { push = { counts } }):submit())
  assert(counts:download() == words(2, 2, 3, 3))
end)

local DOWNSAMPLE = [[
  #version 460
  layout(binding = 0) uniform usampler2D larger;
  layout(binding = 1, r32ui) writeonly uniform uimage2D smaller;
  void main() {
    ivec2 at = ivec2(gl_GlobalInvocationID.xy);
    uvec4 four = textureGather(larger, (vec2(at) + 0.5) / vec2(imageSize(smaller)));
    imageStore(smaller, at, uvec4(four.x + four.y + four.z + four.w));
  }]]

for _, barriers in ipairs { "auto", "manual" } do
  churn.scenario(
    "a shader makes a chain of mips, with barriers " .. barriers,
    { barriers = barriers },
    function(dev)
      local shader = dev:shader { glsl = DOWNSAMPLE }
      local texture = dev:texture { width = 8, height = 8, mips = 4, format = "r32_uint", usage = IMAGE }
      local cmd = dev.graphics:commands()
      local function barrier(mip, from, to, layout)
        if barriers == "manual" then
          cmd:barrier(texture, from, to, { layout = layout, region = { mip = mip } })
        end
      end
      barrier(0, "none", "transfer_write", "transfer_dst")
      cmd:upload(texture, words(3):rep(64))
      for mip = 1, 3 do
        barrier(mip - 1, { "transfer_write", "shader_write" }, "shader_read", "shader_read")
        barrier(mip, "none", "shader_write", "general")
        local set =
          dev:descriptor_set { texture:view { mip = mip - 1, mips = 1 }, texture:view { mip = mip } }
        cmd:dispatch(shader, set, { groups = { 8 >> mip, 8 >> mip } })
      end
      barrier(3, "shader_write", "transfer_read")
      local smallest = cmd:download(texture, { mip = 3 })
      dev.graphics:wait(cmd:submit())
      assert(smallest:bytes() == words(3 * 64))
    end
  )
end

churn.scenario("a shader samples textures of every shape, and changes one in place", function(dev)
  local shader = dev:shader {
    glsl = [[
      #version 460
      #extension GL_EXT_samplerless_texture_functions : require
      layout(binding = 0) uniform sampler1D line;
      layout(binding = 1) uniform sampler2DArray layers;
      layout(binding = 2) uniform sampler3D volume;
      layout(binding = 3) uniform samplerCube cube;
      layout(binding = 4) uniform texture2D depth;
      layout(binding = 5, r32f) uniform image2D sum;
      layout(binding = 6) uniform sampler nearest;
      void main() {
        float all = textureLod(line, 0.9, 0).x + textureLod(layers, vec3(0, 0, 1), 1).x +
                    texelFetch(volume, ivec3(0, 0, 1), 0).x + textureLod(cube, vec3(0, 1, 0), 0).x +
                    textureLod(sampler2D(depth, nearest), vec2(7), 0).x;
        imageStore(sum, ivec2(0), imageLoad(sum, ivec2(0)) + all);
      }]],
  }
  local cmd = dev.graphics:commands()
  local function texture(description, value, region)
    description.format, description.usage = description.format or "r32_sfloat", description.usage or IMAGE
    local made = dev:texture(description)
    cmd:upload(made, string.pack("f", value), region)
    return made
  end
  local layers = texture({ width = 2, height = 2, layers = 2, mips = 2 }, 2, { mip = 1, layer = 1 })
  local sum = texture({ width = 1, height = 1 }, 1000)
  local set = dev:descriptor_set {
    texture({ width = 2 }, 1, { x = 1 }),
    layers,
    texture({ width = 1, height = 1, depth = 2 }, 4, { z = 1 }),
    texture({ width = 1, height = 1, cube = true }, 8, { layer = 2 }),
    texture({ width = 1, height = 1, format = "d32_sfloat", usage = { "sampled", "transfer_dst" } }, 0.5),
    sum,
  }
  -- The one descriptor of `layers` then has subresources in three layouts.
  cmd:barrier(layers, "none", "shader_read", { layout = "shader_read", region = { mip = 0 } })
  local result = cmd:dispatch(shader, set):dispatch(shader, set):download(sum)
  dev.graphics:wait(cmd:submit())
  assert(string.unpack("f", result:bytes()) == 1000 + 2 * 15.5)
end)

churn.scenario("a shader's other bytes need no barrier", { barriers = "manual" }, function(dev)
  local shader = dev:shader {
    glsl = [[
      #version 460
      layout(binding = 0, std430) buffer Words { uint first, second, third; };
      void main() { third = first + 1; }]],
  }
  local buffer = dev:buffer { size = 12, usage = BUFFER }
  buffer:upload(words(5, 0, 0))
  local cmd = dev.compute:commands():upload(buffer, words(7), { offset = 4 })
  local first = cmd:dispatch(shader, dev:descriptor_set { buffer }):download(buffer, { size = 4 })
  dev.compute:wait(cmd:submit())
  assert(first:bytes() == words(5) and buffer:download() == words(5, 7, 6))
end)
