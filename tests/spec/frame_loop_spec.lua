-- Broken copies of the sample, each one edit away from its real text.
local command = require "tests.support.command"
local json = require "vkchurn.base.json"

local SAMPLE = command.read(command.root .. "/scenarios/defrag/frame_loop.lua")

local function find_once(text, wanted)
  local first, last = text:find(wanted, 1, true)
  assert(first and not text:find(wanted, last, true), "the sample should say this exactly once: " .. wanted)
  return first, last
end

local function line_of(text, wanted)
  return select(2, text:sub(1, (find_once(text, wanted))):gsub("\n", "")) + 1
end

local BREAKS = {
  {
    what = "no wait for the pass",
    code = "queue_hazard",
    edit = { "dev.graphics:wait_for(dev.transfer, copied)", "" },
    lines = { "defrag.job:begin_pass()", "cmd:read(scene.camera_set)" },
  },
  {
    what = "no rebind",
    code = "stale_descriptor",
    edit = { "scene.rebind = true", "" },
    lines = { "defrag.job:begin_pass()", "cmd:read(scene.camera_set)" },
  },
  {
    what = "the pass ended at once",
    code = "pass_ended_early",
    edit = { "if dev.graphics:completed() < defrag.last_old_use then return end", "" },
    lines = { "cmd:read(scene.camera_set)", "defrag.job:end_pass()" },
  },
  {
    what = "the old set released and not tracked",
    code = "in_use",
    edit = { "cmd:track(scene.camera_set)", "scene.camera_set:release()" },
    lines = { "cmd:read(scene.camera_set)", "scene.camera_set:release()" },
  },
}

describe("the frame loop with", function()
  for _, broken in ipairs(BREAKS) do
    it(("%s fails with %s on every seed, and names both lines"):format(broken.what, broken.code), function()
      local first, last = find_once(SAMPLE, broken.edit[1])
      local text = SAMPLE:sub(1, first - 1) .. broken.edit[2] .. SAMPLE:sub(last + 1)
      local folder = command.scratch { ["loop.lua"] = text }
      local run = command.run(
        { "run", "loop.lua", "--seeds", "1..4", "--json", "out.json" },
        { cwd = folder }
      )
      assert.equal(1, run.status, run.output)

      local results = json.decode(command.read(folder .. "/out.json")).results
      assert.equal(8, #results)
      for _, result in ipairs(results) do
        assert.equal(broken.code, result.failure and result.failure.code, run.output)
        assert.matches("camera", result.failure.message)
        for _, call in ipairs(broken.lines) do
          assert.matches(("loop%%.lua:%d%%f[%%D]"):format(line_of(text, call)), result.failure.message)
        end
      end
    end)
  end
end)
