local churn = require "vkchurn"
local native = require("vkchurn.core").views

local KiB, MiB = churn.KiB, churn.MiB
local FRAME_END, LAST = 0, 3
local IMAGE, PINNED, LEAVING, ARRIVING = 1, 4, 8, 16

local function unpack_ranges(text)
  local fields = { "born", "life", "block", "offset", "size", "flags", "file", "line", "name" }
  local ranges, range, field, value, shift = {}, {}, 1, 0, 0
  for i = 1, #text do
    local is_last = text:sub(i, i) >= "_"
    value, shift = value | (text:byte(i) - (is_last and "_" or ";"):byte()) << shift, shift + 5
    if is_last then
      range[fields[field]], field, value, shift = value, field % #fields + 1, 0, 0
      if field == 1 then
        ranges[#ranges + 1], range = range, {}
      end
    end
  end
  return ranges
end

local function describe_range(block, range, name, flags)
  return ("%d %d+%d %s:%d %d"):format(block, range.offset, range.size, name, range.line, flags)
end

-- These two give a layout as sorted lines: from the device, and from its chronicle.
local function layout_now(dev)
  local lines = {}
  for _, block in ipairs(dev:snapshot()) do
    lines[#lines + 1] = ("block %d of %d"):format(block.id, block.size)
    for _, range in ipairs(block.ranges) do
      local flags = (range.image and IMAGE or 0)
        | (range.movable and 0 or PINNED)
        | (range.leaving and LEAVING or 0)
      lines[#lines + 1] = describe_range(block.id, range, range.name, flags)
    end
  end
  table.sort(lines)
  return lines
end

local function layout_at(ranges, data, moment)
  local lines = {}
  for _, block in ipairs(data.blocks) do
    if block.born <= moment and moment < (block.died or math.huge) then
      lines[#lines + 1] = ("block %d of %d"):format(block.id, block.size)
    end
  end
  for _, range in ipairs(ranges) do
    if range.born <= moment and (range.life == 0 or moment < range.born + range.life) then
      local flags = range.flags & (IMAGE | PINNED | LEAVING)
      lines[#lines + 1] = describe_range(range.block, range, data.names[range.name], flags)
    end
  end
  table.sort(lines)
  return lines
end

-- Returns each frame's final layout and stats.
local function churn_and_defragment(dev, rng, frames)
  local truth, job = {}, nil
  for frame in dev:frames(frames) do
    for _ = 1, rng:int(0, 3) do
      dev:allocate {
        size = rng:size(16, 600 * KiB),
        kind = rng:pick { "buffer", "image" },
        name = rng:float() < 0.5 and "made in " .. frame or nil,
        movable = rng:float() < 0.9,
        lifetime = rng:int(1, 20),
      }
    end
    job = job or dev:defragment { strategy = rng:pick { "all", "full" }, max_moves = 3 }
    if job:step() then job = nil end
    truth[frame] = { layout = layout_now(dev), stats = dev:stats() }
  end
  return truth
end

describe("a device's chronicle", function()
  local dev

  before_each(function()
    dev = churn.open { profile = "nvidia-bar", block_size = MiB }
    native.watch(dev)
  end)

  after_each(function()
    dev:close()
  end)

  for seed, frames in ipairs { 150, 150, 150, 4500 } do
    it(("shows each kept frame of %d exactly as it was (seed %d)"):format(frames, seed), function()
      local truth = churn_and_defragment(dev, churn.rng(seed), frames)
      local packed, data = native.spans(dev)
      local ranges, samples, totals = unpack_ranges(packed), native.samples(dev), native.totals(dev)
      local compared = 0
      for i, kind in ipairs(samples.kind) do
        if kind == FRAME_END or kind == LAST then
          local expected = truth[samples.frame[i]]
          for _, key in ipairs { "used", "reserved", "largest_free", "blocks" } do
            assert.equal(expected.stats[key], samples[key][i])
          end
          local at_peak = samples.moment[i] == totals.peak_used_moment
            or samples.moment[i] == totals.peak_reserved_moment
          assert.is_true(
            samples.reclaimable[i] == expected.stats.reclaimable or at_peak and samples.reclaimable[i] == -1
          )
          if frames == 150 or i % 10 == 0 then
            assert.same(expected.layout, layout_at(ranges, data, samples.moment[i]))
          end
          compared = compared + 1
        end
      end
      assert.equal(frames == 150 and 1 or 4, totals.sample_stride)
      assert.is_true(compared >= math.min(frames, 1000))
      assert.is_true(totals.moves > 20)
      assert.same(
        { dev:stats().peak_used, dev:stats().peak_reserved },
        { totals.peak_used, totals.peak_reserved }
      )
    end)
  end

  it("keeps exact peaks and totals between its samples", function()
    for frame in dev:frames(5000) do
      dev:allocate({ size = frame == 1234 and 7 * MiB or KiB }):release()
    end
    assert.equal(7 * MiB, native.totals(dev).peak_used)
    local line = native.lines(dev)[1]
    assert.same({ 5000, 7 * MiB + 4999 * KiB, 7 * MiB, 0 }, { line.count, line.bytes, line.peak, line.live })
  end)

  it(
    "keeps the layout at a peak that lasts less than a frame, and the height of every lesser spike",
    function()
      local at_peak
      for frame in dev:frames(10000) do
        dev:allocate { size = KiB, name = "made in " .. frame, lifetime = 3 }
        if frame == 1234 or frame == 7001 then
          local spike = dev:allocate { size = frame == 1234 and 200 * MiB or 50 * MiB, name = "spike" }
          at_peak = at_peak or layout_now(dev)
          spike:release()
        end
      end
      local packed, data = native.spans(dev)
      local samples, totals, spikes = native.samples(dev), native.totals(dev), {}
      assert.same(at_peak, layout_at(unpack_ranges(packed), data, totals.peak_used_moment))
      for i, moment in ipairs(samples.moment) do
        if moment == totals.peak_used_moment then
          assert.same(
            { 1234, totals.peak_used, true },
            { samples.frame[i], samples.used[i], samples.on_map[i] }
          )
        end
        local highest = samples.heaps[1].highest_used[i] // MiB
        if highest > 0 then spikes[highest] = samples.frame[i] // 100 end
      end
      assert.same({ [200] = 12, [50] = 70 }, spikes)
    end
  )

  it("keeps the layouts and stats around the latest passes, and at the latest refusals", function()
    local truth, rng, moments = {}, churn.rng(5), {}
    local function now()
      return { layout = layout_now(dev), stats = dev:stats() }
    end
    for frame in dev:frames(9000) do
      dev:allocate { size = rng:size(16, 400 * KiB), lifetime = rng:int(1, 20) }
      if frame % 100 == 37 then moments[native.mark_refusal(dev)] = now() end
      -- A job that moves nothing must not cost a real pass its place.
      local before = frame % 10 == 1 and now()
      local pool = not before and dev:pool { block_size = MiB } or nil
      local job = dev:defragment { strategy = "all", max_moves = 2, pool = pool }
      if job:begin_pass() then job:end_pass() end
      truth[#truth + 1] = job:stats().moves > 0 and { before = before, died = now() } or nil
      job:cancel()
      if pool then pool:release() end
    end

    local packed, data = native.spans(dev)
    local ranges, samples, passes = unpack_ranges(packed), native.samples(dev), native.passes(dev)
    assert.equal(#truth, #passes)
    for number = #passes - 340, #passes, 17 do
      for key, expected in pairs(truth[number]) do
        moments[passes[number][key]] = expected
      end
    end
    local compared = 0
    for i, moment in ipairs(samples.moment) do
      local expected = moments[moment]
      if expected then
        assert.same(expected.layout, layout_at(ranges, data, moment))
        assert.same(
          { expected.stats.used, expected.stats.reclaimable, true },
          { samples.used[i], samples.reclaimable[i], samples.on_map[i] }
        )
        compared = compared + 1
      end
    end
    assert.equal(21 * 2 + 58, compared) -- Of 90 refusals, the first 32 have been dropped.
  end)

  it("gives up the layout at a peak that alone is too large for a report", function()
    local made = {}
    for _ in dev:frames(1) do
      for i = 1, 100000 do
        made[i] = dev:allocate { size = 16, name = ("n"):rep(90) }
      end
      for _, allocation in ipairs(made) do
        allocation:release()
      end
    end
    local samples, totals = native.samples(dev), native.totals(dev)
    assert.same(
      { totals.peak_used_moment, totals.peak_used, false },
      { samples.moment[2], samples.used[2], samples.on_map[2] }
    )
    assert.equal("", (native.spans(dev)))
  end)

  it("thins the heap map to stay in its budget, and what is left is still exact", function()
    local name, layouts = ("n"):rep(90), {}
    for frame in dev:frames(256) do
      for i = 1, 500 do
        dev:allocate { size = 64, name = name .. frame % 7 .. i, lifetime = 2 }
      end
      if frame % 32 < 2 or frame % 32 == 31 then layouts[frame] = layout_now(dev) end
    end
    local packed, data = native.spans(dev)
    local stride, samples, ranges = native.totals(dev).map_stride, native.samples(dev), unpack_ranges(packed)
    assert.is_true(stride > 1 and stride <= 8)
    assert.is_true(#ranges * (24 + #name) < 11e6)
    local compared = 0
    for i, moment in ipairs(samples.moment) do
      if samples.on_map[i] and layouts[samples.frame[i]] then
        assert.same(layouts[samples.frame[i]], layout_at(ranges, data, moment))
        compared = compared + 1
      end
    end
    assert.is_true(compared > 4)
  end)

  it("shows a scenario with no frames before, during and after a job", function()
    local made = {}
    for i = 1, 64 do
      made[i] = dev:allocate { size = 64 * KiB }
    end
    for i = 1, 64, 2 do
      made[i]:release()
    end
    local before = layout_now(dev)
    native.mark(dev)
    local job = dev:defragment({}):run()

    local packed, data = native.spans(dev)
    local ranges, pass = unpack_ranges(packed), native.passes(dev)[1]
    assert.same(before, layout_at(ranges, data, pass.born - 1))
    assert.same(layout_now(dev), layout_at(ranges, data, pass.died))
    local in_flight = { [LEAVING] = 0, [ARRIVING] = 0, [0] = 0 }
    for _, range in ipairs(ranges) do
      in_flight[range.flags] = in_flight[range.flags] + 1
    end
    assert.same(
      { job.moves, job.moves, job.moves },
      { in_flight[LEAVING], in_flight[ARRIVING], #pass.listed }
    )
    assert.same({ 4, 2 }, { pass.blocks_before, pass.blocks_after })
  end)

  it("has sampled totals that agree with the ranges at every kind of moment", function()
    local rng, live = churn.rng(9), {}
    for step = 1, 400 do
      live[#live + 1] = dev:allocate { size = 256 * rng:int(1, 900) }
      if rng:float() < 0.45 then table.remove(live, rng:int(1, #live)):release() end
      if step % 100 == 0 then dev:defragment({ strategy = "all", max_moves = 30 }):run() end
    end
    local ranges, samples = unpack_ranges((native.spans(dev))), native.samples(dev)
    for i, moment in ipairs(samples.moment) do
      local used = 0
      for _, range in ipairs(ranges) do
        if range.born <= moment and (range.life == 0 or moment < range.born + range.life) then
          used = used + range.size
        end
      end
      assert.equal(samples.used[i], used)
    end
  end)

  it("can begin on a device that is in use, even in a pass", function()
    local late = churn.open { block_size = MiB }
    finally(function()
      late:close()
    end)
    late:allocate { size = KiB, name = "early" }
    local job = late:defragment { strategy = "all" }
    job:begin_pass()
    native.watch(late)
    job:end_pass()
    local packed, data = native.spans(late)
    local moments = native.samples(late).moment
    assert.same(layout_now(late), layout_at(unpack_ranges(packed), data, moments[#moments]))
  end)

  it("cuts off the start of a long name, between characters", function()
    dev:allocate { size = 16, name = ("é"):rep(100) .. "xy" }
    assert.same({ "…" .. ("é"):rep(45) .. "xy" }, select(2, native.spans(dev)).names)
  end)
end)
