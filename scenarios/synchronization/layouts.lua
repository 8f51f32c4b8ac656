-- What orders a layout change, and what a layout change orders.
local churn = require "vkchurn"

local MANUAL = { barriers = "manual" }
local RACE = { barriers = "manual", expect = "missing_barrier" }

local function new_texture(dev)
  local usage = { "sampled", "transfer_src", "transfer_dst" }
  return dev:texture { width = 2, height = 2, format = "r8_unorm", usage = usage }
end

local function upload(cmd, texture)
  return cmd:barrier(texture, "none", "transfer_write", { layout = "transfer_dst" }):upload(texture, "abcd")
end

churn.scenario("two layout changes run in the order of submission", MANUAL, function(dev)
  local texture, cmd = new_texture(dev), dev.graphics:commands()
  cmd:barrier(texture, "none", "transfer_write", { layout = "transfer_dst" })
  cmd:barrier(texture, "none", "shader_read", { layout = "shader_read" }):submit()
  assert(texture:layout(0, 0) == "shader_read")
end)

-- A driver may do nothing for a layout change, so nothing else may rely on that order.
churn.scenario("the second must itself follow the write before the first", RACE, function(dev)
  local texture = new_texture(dev)
  local cmd = upload(dev.graphics:commands(), texture)
  cmd:barrier(texture, "transfer_write", "none", { layout = "general" })
  cmd:barrier(texture, "none", "none", { layout = "transfer_src" }):submit()
end)

local function changed_twice(dev)
  local texture = new_texture(dev)
  local cmd = upload(dev.graphics:commands(), texture)
  cmd:barrier(texture, "transfer_write", "shader_read", { layout = "shader_read" })
  cmd:barrier(texture, "transfer_write", "transfer_read", { layout = "transfer_src" })
  return texture, cmd
end

churn.scenario("a read must follow the first too", RACE, function(dev)
  local texture, cmd = changed_twice(dev)
  cmd:download(texture)
  cmd:submit()
end)

churn.scenario("a barrier from the first lets it", MANUAL, function(dev)
  local texture, cmd = changed_twice(dev)
  local texels = cmd:barrier(texture, "shader_read", "transfer_read"):download(texture)
  dev.graphics:wait(cmd:submit())
  assert(texels:bytes() == "abcd")
end)

churn.scenario("after a wait, a layout change needs no stage before it", MANUAL, function(dev)
  local texture = new_texture(dev)
  dev.graphics:wait_for(dev.transfer, upload(dev.transfer:commands(), texture):submit())
  local cmd = dev.graphics:commands():barrier(texture, "none", "transfer_read", { layout = "transfer_src" })
  local texels = cmd:download(texture)
  dev.graphics:wait(cmd:submit())
  assert(texels:bytes() == "abcd")
end)

churn.scenario("after a wait, a layout change may follow the host alone", MANUAL, function(dev)
  local texture = new_texture(dev)
  local cmd = dev.transfer:commands():barrier(texture, "none", "transfer_write", { layout = "general" })
  dev.graphics:wait_for(dev.transfer, cmd:upload(texture, "abcd"):submit())
  cmd = dev.graphics:commands():barrier(texture, "host_read", "transfer_read", { layout = "transfer_src" })
  local texels = cmd:download(texture)
  dev.graphics:wait(cmd:submit())
  assert(texels:bytes() == "abcd")
end)

churn.scenario("before a signal, a layout change needs no stage after it", MANUAL, function(dev)
  local texture = new_texture(dev)
  local cmd = upload(dev.transfer:commands(), texture)
  dev.graphics:wait_for(
    dev.transfer,
    cmd:barrier(texture, "transfer_write", "none", { layout = "general" }):submit()
  )
  cmd = dev.graphics:commands()
  local texels = cmd:download(texture)
  dev.graphics:wait(cmd:submit())
  assert(texels:bytes() == "abcd")
end)

for stages, options in pairs { all = MANUAL, transfer = RACE } do
  churn.scenario(
    ("a layout change from no stage, after a barrier to %q"):format(stages),
    options,
    function(dev)
      local texture = new_texture(dev)
      local cmd = upload(dev.graphics:commands(), texture)
      cmd:memory_barrier("transfer_write", "none", { to_stages = stages })
      cmd:barrier(texture, "none", "transfer_read", { layout = "transfer_src" }):submit()
      assert(texture:layout(0, 0) == "transfer_src")
    end
  )
end

churn.scenario("one barrier to all stages serves two layout changes", MANUAL, function(dev)
  local texture = new_texture(dev)
  local cmd = upload(dev.graphics:commands(), texture)
  cmd:memory_barrier("transfer_write", "none", { to_stages = "all" })
  cmd:barrier(texture, "none", "none", { layout = "general" })
  cmd:barrier(texture, "none", "none", { layout = "transfer_src" }):submit()
  assert(texture:layout(0, 0) == "transfer_src")
end)

churn.scenario("a third layout change follows a write by its chain to the first", MANUAL, function(dev)
  local texture = new_texture(dev)
  local cmd = upload(dev.graphics:commands(), texture)
  cmd:barrier(texture, "transfer_write", "transfer_read", { layout = "transfer_src" })
  cmd:barrier(texture, "transfer_read", "shader_read", { layout = "transfer_dst" })
  cmd:barrier(texture, "transfer_read", "none", { layout = "general" }):submit()
  assert(texture:layout(0, 0) == "general")
end)
