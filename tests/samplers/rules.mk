# test_samplers has an OpenCL program of its own. The linker meets it first, and so leaves the product's out.

$(BUILD)/obj/sampler_kernels.c: kernels/embed $(wildcard kernels/*.h kernels/*/*) tests/samplers/program.cl \
		tests/samplers/jobs.h
	@mkdir -p $(@D)
	kernels/embed tests/samplers/program.cl >$@

$(BUILD)/obj/sampler_kernels.o: $(BUILD)/obj/sampler_kernels.c
	$(COMPILE) -c $< -o $@

$(BUILD)/tests/test_samplers: $(BUILD)/obj/tests/unit/test_samplers.o $(BUILD)/obj/tests/unit/main.o \
		$(BUILD)/obj/sampler_kernels.o $(BUILD)/lib/liblumel.a $(BUILD)/obj/baker.a
	@mkdir -p $(@D)
	$(LINK) $^ $(shell pkg-config --libs check) $(TEST_LIBS) -o $@
