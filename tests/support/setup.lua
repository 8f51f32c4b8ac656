-- busted unloads a spec's modules after each file. luv must stay: a second copy would share the first one's loop.
require "luv"

-- A sanitizer's report ends the process without flushing.
io.stdout:setvbuf "line"
