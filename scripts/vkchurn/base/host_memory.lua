-- How much of the host's memory devices may take. On lavapipe or an integrated GPU, "device" memory is the host's, and
-- a runaway scenario under a large profile would otherwise take the whole machine.
local host_memory = {}

---@param path string
---@return string contents empty if there is no such file
local function read(path)
  local file <close> = io.open(path, "rb")
  return file and file:read "a" or ""
end

---A cgroup is bound by the limits of all those above it. libuv 1.44, which Debian 12 has, reads only version 1.
---@param root string
---@return number bytes
local function cgroup_limit(root)
  local least = math.huge
  for controllers, path in read(root .. "/proc/self/cgroup"):gmatch "%d+:([^:\n]*):([^\n]*)" do
    local file = controllers == "" and "%s/sys/fs/cgroup%s/memory.max"
      or controllers:find "%f[%w]memory%f[%W]" and "%s/sys/fs/cgroup/memory%s/memory.limit_in_bytes"
    while file and path do
      least = math.min(least, tonumber(read(file:format(root, path))) or math.huge)
      path = path:match "^(.*)/"
    end
  end
  return least
end

---The least of what the machine has available, the cgroup's limit, and `ulimit -v` and `-d`.
---@param root string? stands in for "/"
---@return number bytes math.huge if nothing says
function host_memory.available(root)
  root = root or ""
  local limits, kibibytes =
    read(root .. "/proc/self/limits"), read(root .. "/proc/meminfo"):match "MemAvailable: *(%d+)"
  return math.min(
    kibibytes and tonumber(kibibytes) * 1024 or math.huge,
    cgroup_limit(root),
    tonumber(limits:match "Max address space +(%d+)") or math.huge,
    tonumber(limits:match "Max data size +(%d+)") or math.huge
  )
end

---@type integer?
local limit

---Sets the limit for this Lua state: that of `--max-memory`, or a worker's share of it.
---@param bytes integer? nil is the default
function host_memory.set_limit(bytes)
  limit = bytes
end

---The `max_memory` of a device whose options give none. By default it is half of what is available.
---@return integer bytes
function host_memory.limit()
  limit = limit or math.floor(math.min(host_memory.available() / 2, 2 ^ 62))
  return limit
end

---@param workers integer how many run at once
---@return integer bytes for each
function host_memory.share(workers)
  return math.max(1, host_memory.limit() // math.max(1, workers))
end

return host_memory
