# Checks of the kernels against the compilers of GPUs that the machine does not have.

.PHONY: test-nvidia

## compile the kernels with NVIDIA's OpenCL compiler, which needs no GPU; needs x86-64 and a Debian mirror
test-nvidia: setup $(BUILD)/obj/kernels.c $(BUILD)/nvidia/libnvidia-nvvm.so
	$(PYTEST) tests/drivers

$(BUILD)/nvidia/libnvidia-nvvm.so:
	@.ci/install-packages debian-archive-keyring
	tests/drivers/fetch-nvidia-compiler $@
