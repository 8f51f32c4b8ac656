-- What a user is told of a real program's races: the fields, the words, the counts and the figures.
local churn = require "vkchurn"
local command = require "tests.support.command"
local programs = require "tests.support.applications"
local Suite = require "tests.support.suite"

-- Runs the program to its end, and gives the fault that ended it or its status, and the `app`.
local function run(description)
  local dev <close> = churn.open { profile = "mali" }
  table.insert(description, 1, programs.race_twins)
  local app = dev:launch(description)
  return select(2, pcall(app.wait, app)), app
end

describe("the fault of a race", function()
  it("names the bytes, the command, the wait and the slots of an overrun ring", function()
    local raised = run { "ring_overrun", frames = "submit" }
    assert.same({ "host_hazard", "cpu_wrote", "ring_overrun", 0, 256, 2, 3 }, {
      raised.code,
      raised.cause,
      raised.resource,
      raised.offset,
      raised.size,
      raised.slots,
      raised.in_flight,
    })
    assert.same(
      { "vkCmdCopyBuffer", 1, 1 },
      { raised.command.name, raised.command.submission, raised.command.frame }
    )
    assert.same({ 512, 3, 3 }, { raised.resource_size, raised.written_for, #raised.timeline })
    assert.same({ frame = 2, submission = 2, queue = 1 }, raised.timeline[2])
    assert.matches("^ring_overrun at learning.c:%d+$", raised.command.site)
    assert.matches(
      "^frame 3 rewrote bytes 0 to 255 of .*, which frame 1 still reads: the ring has 2 slots for 3 frames in flight",
      raised.message
    )
    assert.matches("2 slots for 3 submissions in flight", run({ "ring_overrun" }).message)
  end)

  it("blames an access in memcpy on its caller", function()
    local findings = require("vkchurn.application.findings").new {}
    for _, in_libc in ipairs { "__memmove_avx_unaligned_erms at memmove.S:295", "/lib/libc.so.6+0x152d4d" } do
      local raised = { code = "host_hazard", stack = { in_libc, "upload at game.c:7", "main at game.c:20" } }
      findings:add(raised)
      assert.equal("upload at game.c:7", raised.accessed_at)
    end
  end)

  it("has the stack of a read, by which it can be suppressed", function()
    local raised = run { "readback_of_fill" }
    assert.matches("^cpu_read at .*scene.c:%d+$", raised.stack[1])
    assert.matches("\n  #0 cpu_read at ", raised.message)
    assert.matches("^main at ", raised.stack[#raised.stack])
    local path = command.scratch { known = "host_hazard cpu_read" } .. "/known"
    assert.equal(0, (run { "readback_of_fill", suppress = path }))
  end)

  it("names the resource that has taken the same bytes", function()
    local raised = run { "range_reused_in_flight" }
    assert.same({ "range_reused_in_flight", { "successor" } }, { raised.resource, raised.others })
    assert.matches('"successor", is bound to the same bytes', raised.message)
  end)

  it("is listed once with its count, if the program is kept going", function()
    local status, app = run { "ring_overrun", "no_flush", keep_going = true }
    local faults = app:faults()
    assert.same({ 0, 2, "host_hazard", "missing_flush" }, { status, #faults, faults[1].code, faults[2].code })
    assert.same({ 10, 1 }, { faults[1].count, faults[2].count })
  end)
end)

describe("a stray write", function()
  it("is listed, and is a fault only on request", function()
    local status, app = run { "past_the_end" }
    local listed = app:checked().stray_writes
    assert.same(
      { 0, 1, "past_end", 1024, 64 },
      { status, #listed, listed[1].cause, listed[1].offset, listed[1].size }
    )
    assert.equal("stray_write", run({ "past_the_end", stray_writes = "fail" }).code)
  end)
end)

describe("the summary of exec", function()
  it("does not count a read as checked if a shader may write the same bytes", function()
    local checked = select(2, run { "address_may_write_what_it_reads" }):checked()
    -- The copy's source and target are 1 KiB each, and the dispatch writes 32 bytes.
    assert.same({ 0, 2 * 1024 + 32 }, { checked.certain_bytes, checked.unwatched_bytes })
  end)

  it("sums what was checked over the processes, and lists stray writes", function()
    local line =
      [[vkchurn exec -- sh -c '"$TWINS" ring_overrun fixed; "$TWINS" ring_overrun fixed; "$TWINS" $0' ]]
    local result = Suite.new({})
      :shell(line .. "where_a_buffer_was", { env = { TWINS = programs.race_twins } })
    assert.matches("\nChecked for races: 25 submissions, ", result.stderr)
    assert.matches('\n  1 time: stray_write: [^\n]*"where_a_buffer_was".*\nvkchurn: passed\n$', result.stderr)
  end)
end)
