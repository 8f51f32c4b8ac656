# make every-profile  runs the scenarios under each built-in profile. The long sample takes one: it has a BAR,
#                     a large granularity, and separate heaps.

CI_TARGETS += every-profile

.PHONY: every-profile

every-profile: all
	$(COMMAND) run scenarios --profile all --skip-tags sample --quiet
	$(COMMAND) run $(SAMPLE) --profile nvidia-bar --seed 2 --quiet
