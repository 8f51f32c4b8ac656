-- The manual's examples work. docs/architecture.md says what a fence may ask for.
local Suite = require "tests.support.suite"
local blocks_of = require("tests.support.manual").blocks_of
local command = require "tests.support.command"

local function check(suite, block)
  local fails = block.fence:match "fails=(%S+)"
  if block.fence:find "busted" then
    local result = suite:shell("lua5.4 /usr/bin/busted " .. block.name)
    assert.matches("[1-9]%d* success.* / 0 failures / 0 errors", result.output)
  elseif block.text:find "churn%.scenario" then
    local results, run = suite:results(block.name .. " --jobs 1")
    local endings = Suite.endings(results):gsub(" ?passed ?", "")
    -- tests/vulkan14/ runs these on a driver that has sparse residency.
    if block.text:find "sparse = true" then endings = endings:gsub(" ?skipped ?", "") end
    assert.equal(fails or "", endings, run.output)
  else
    local result = suite:shell("lua5.4 " .. block.name)
    assert.equal(fails and 1 or 0, result.status, result.output)
    assert.matches(fails or "", result.stderr)
  end
end

local pages = command.exec({ "sh", "-c", "ls README.md docs/*.md" }, { cwd = command.root }).stdout
for page in pages:gmatch "[^\n]+" do
  describe(page, function()
    local blocks, files = blocks_of(page, "lua"), {}
    for _, block in ipairs(blocks) do
      block.name = block.fence:match "file=(%S+)" or ("line_%d.lua"):format(block.line)
      files[block.name] = block.text
    end
    -- An example that launches a program calls it ./game.
    files.game = ("#!/bin/sh\nexec '%s' stream\n"):format(require("tests.support.applications").habits)
    local suite = Suite.new({}, files)
    require("luv").fs_chmod(suite:path "game", tonumber("755", 8))
    for _, block in ipairs(blocks) do
      it("has a working example at line " .. block.line, function()
        check(suite, block)
      end)
    end

    it("links only to headings that exist", function()
      for target, anchor in command.read(command.root .. "/" .. page):gmatch "%]%(([%w_./-]*)#([%w_-]+)%)" do
        local path = target == "" and page or (page:match "^.*/" or "") .. target
        local anchors = {}
        for heading in command.read(command.root .. "/" .. path):gmatch "%f[^\n%z]#+ ([^\n]*)" do
          anchors[heading:lower():gsub("[^%w _-]", ""):gsub(" ", "-")] = true
        end
        assert.is_true(anchors[anchor], target .. "#" .. anchor)
      end
    end)

    it("links only to files that exist", function()
      local folder = command.root .. "/" .. (page:match "^.*/" or "")
      for target in command.read(command.root .. "/" .. page):gmatch "%]%(([%w_./-]+)[#)]" do
        assert.truthy(require("luv").fs_stat(folder .. target), target)
      end
    end)
  end)
end

describe("the README's first run of a program", function()
  it("prints the race that is shown, and the program passes with the ring that it advises", function()
    local folder = command.scratch()
    assert(require("luv").fs_symlink(command.build, folder .. "/build"))
    local result = command.exec({ "sh", "-c", blocks_of("README.md", "sh")[2].text }, { cwd = folder })
    local shown = blocks_of("README.md", "text")[1].text:gsub("%s+", " "):sub(1, -2)
    assert.same({ 1, shown }, { result.status, result.stderr:match "([^\n]*)\n$" })

    local build =
      { "cc", "-DSLOTS=3", command.root .. "/examples/overrun.c", "-lvulkan", "-o", folder .. "/cured" }
    assert.equal(0, command.exec(build).status)
    assert.equal(0, command.run({ "exec", "--", folder .. "/cured" }).status)
  end)
end)

describe("docs/command.md", function()
  it("shows what a failure and the prompt print", function()
    local manual = require "tests.support.manual"
    assert.equal(2, manual.follow("docs/command.md", manual.suite_of "docs/command.md"))
  end)
end)

describe("the manual's tables of options", function()
  -- The options in the first column of each row, which the pattern captures.
  local function options_in(text, first_column)
    local options = {}
    for cell in text:gmatch(first_column) do
      for option in cell:gmatch "%-%-[%a-]+" do
        options[option] = option ~= "--help" or nil
      end
    end
    return options
  end

  local function page(name)
    return command.read(("%s/docs/%s.md"):format(command.root, name))
  end

  for subcommand, manual in pairs { run = page "command", exec = page "applications" .. page "stress" } do
    it("have the options of `" .. subcommand .. " --help`, and no others", function()
      local offered = options_in(command.run({ subcommand, "--help" }).stdout, "\n   (%-%S+ ?%S*)")
      assert.is_true(offered["--verbose"])
      assert.same(offered, options_in(manual, "\n| (`%-[^|]*)"))
    end)
  end
end)

describe("the required check of docs/ci.md #long", function()
  it("is reached step by step, and its workflow passes once the game is mended", function()
    local suite = Suite.new {}
    assert(require("luv").fs_symlink(require("tests.support.applications").game, suite:path "game"))
    assert.equal(5, require("tests.support.manual").follow("docs/ci.md", suite))

    local workflow, statuses = blocks_of("docs/ci.md", "yaml")[1].text, {}
    for line in workflow:gmatch "run: >%s+(vkchurn exec .- %-%- %./game)" do
      for _, mended in ipairs { false, "1" } do
        statuses[#statuses + 1] = suite:shell((line:gsub("%s+", " ")), { env = { MENDED = mended } }).status
      end
    end
    assert.same({ 0, 0, 1, 0, 0, 0 }, statuses)
  end)
end)

describe("the GNU parallel line of docs/ci.md", function()
  it("runs each case exactly once", function()
    local suite =
      Suite.new { ["scenarios/a.lua"] = 'scenario("a", function() end) scenario("b", function() end)' }
    local result =
      suite:shell(table.remove(blocks_of("docs/ci.md", "sh")).text, { env = { HOME = suite.folder } })
    assert.equal(0, result.status, result.output)
    local seen, count = {}, 0
    for name in suite:shell("cat shard-*.xml").stdout:gmatch '<testcase name="(.-)"' do
      assert.is_nil(seen[name])
      seen[name], count = true, count + 1
    end
    assert.equal(200, count)
  end)
end)
