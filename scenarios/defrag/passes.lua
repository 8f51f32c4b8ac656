-- Passes run by hand, their events, and what may happen while one is open.
local churn = require "vkchurn"

local KiB = churn.KiB

local function filled_buffer(dev, seed)
  local buffer = dev:buffer { size = 64 * KiB, usage = { "storage" } }
  buffer:fill(seed)
  return buffer
end

local function same_place(a, b)
  return a.block == b.block and a.offset == b.offset
end

churn.scenario("a move fires prepare_move, moving and moved", function(dev)
  local buffer, heard = filled_buffer(dev, 1), {}
  local old = buffer:location()
  for _, event in ipairs { "prepare_move", "moving", "moved" } do
    buffer:on(event, function(move)
      assert(move.resource == buffer and same_place(move.from, old))
      assert(same_place(buffer:location(), event == "prepare_move" and move.from or move.to))
      table.insert(heard, event)
    end)
  end
  local job = dev:defragment { strategy = "all", queue = dev.transfer }
  assert(job:begin_pass() == dev.transfer:submitted())
  assert(table.concat(heard, " ") == "prepare_move moving")
  assert(job:end_pass() and heard[3] == "moved")
  buffer:verify(1)
end)

churn.scenario("if prepare_move raises, nothing moves and the job goes on", function(dev)
  local buffer, ready = filled_buffer(dev, 1), false
  local old = buffer:location()
  buffer:on("prepare_move", function()
    assert(ready, "not yet")
  end)
  local job = dev:defragment { strategy = "all" }
  assert(not pcall(job.begin_pass, job))
  assert(same_place(buffer:location(), old) and dev.compute:submitted() == 0)
  ready = true
  assert(job:run().moves == 1)
end)

for _, ending in ipairs { "release", "retire" } do
  local options = { block_size = churn.MiB }
  churn.scenario(ending .. " in an open pass frees both places at its end", options, function(dev)
    local doomed, survivor = filled_buffer(dev, 1), filled_buffer(dev, 2)
    local old = doomed:location()
    local job = dev:defragment { strategy = "all" }
    job:begin_pass()
    local new = doomed:location()
    doomed[ending](doomed)

    -- More than a block's worth, so that any place freed too early would be taken.
    for seed = 3, 22 do
      local place = filled_buffer(dev, seed):location()
      assert(not same_place(place, old) and not same_place(place, new))
    end
    assert(job:end_pass())
    assert(dev:stats().allocations == 21 and dev:stats().used == 21 * survivor:location().size)
    assert(dev:verify() == 21)
  end)
end

churn.scenario("cancel finishes the open pass and makes way for another job", function(dev)
  for seed = 1, 10 do
    filled_buffer(dev, seed)
  end
  local job = dev:defragment { strategy = "all", max_moves = 3 }
  job:begin_pass()
  churn.expect_fault("invalid_state", function()
    dev:defragment {}
  end)
  job:cancel()
  assert(job:stats().moves == 3 and dev:stats().allocations == 10 and dev:verify() == 10)
  assert(dev:defragment({ strategy = "all" }):run().moves == 10)
end)

churn.scenario("a handler makes its texture readable", { barriers = "manual" }, function(dev)
  local texture = dev:texture { width = 64, height = 64, format = "r8g8b8a8_unorm", usage = { "sampled" } }
  texture:fill(1)
  local cmd = dev.graphics:commands():barrier(texture, "none", "shader_read", { layout = "shader_read" })
  dev.transfer:wait_for(dev.graphics, cmd:submit())

  local job = dev:defragment { strategy = "all", queue = dev.transfer }
  churn.expect_fault("wrong_layout", function()
    job:begin_pass()
  end)
  texture:on("prepare_move", function(move)
    move:barrier("none", "transfer_read", { layout = "transfer_src" })
  end)
  job:begin_pass()
  assert(job:end_pass() and texture:layout(0, 0) == "transfer_src")
  texture:verify(1)
end)

churn.scenario("run keeps a layout whatever a handler's barrier says", { barriers = "manual" }, function(dev)
  local texture = dev:texture { width = 4, height = 4, usage = { "sampled" } }
  texture:fill(1)
  dev.graphics:commands():barrier(texture, "none", "shader_read", { layout = "shader_read" }):submit()
  texture:on("prepare_move", function(move)
    move:barrier("none", "transfer_read", { layout = "transfer_src" })
  end)
  assert(dev:defragment({ strategy = "all" }):run().moves == 1)
  assert(texture:layout(0, 0) == "shader_read")
  texture:verify(1)
end)
