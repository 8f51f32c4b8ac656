CORE_OBJECTS := $(patsubst %.c,$(BUILD)/%.o,$(wildcard core/*/*.c))
CORE_LIBRARY := $(BUILD)/libchurn.a
CORE_LIBS := -ldl -lm

all: $(CORE_LIBRARY)

$(CORE_LIBRARY): $(CORE_OBJECTS)
	$(RM) $@
	$(AR) rcs $@ $^
